"""From labelled pictures to a bundle. Only here is torch imported."""
