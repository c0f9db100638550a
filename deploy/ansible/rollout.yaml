# ansible-playbook -i INVENTORY rollout.yaml -e edgeinfer_config=$PWD/gate.yaml -e edgeinfer_bundle=$PWD/people
- name: Roll a config and a bundle out
  hosts: all
  become: true
  gather_facts: false
  # One box first, and no more once any has refused it.
  serial: [1, 25%]
  max_fail_percentage: 0
  roles: [edgeinfer]
