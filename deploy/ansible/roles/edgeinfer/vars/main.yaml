edgeinfer_target: "{{ edgeinfer_folder }}/{{ edgeinfer_config_name }}"
edgeinfer_staged: "{{ edgeinfer_folder }}/.staged-{{ edgeinfer_config_name }}"
edgeinfer_link: "{{ edgeinfer_folder }}/models/{{ edgeinfer_bundle | realpath | basename }}"
# The card holds every file's hash, so its own hash stands for the whole bundle.
edgeinfer_version: "{{ edgeinfer_link }}@{{ (lookup('file', edgeinfer_bundle ~ '/model.yaml') | hash('sha256'))[:12] }}"
