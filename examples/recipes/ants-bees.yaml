# edgeinfer train ants-bees/ --recipe ants-bees.yaml --out run
minutes: 1
