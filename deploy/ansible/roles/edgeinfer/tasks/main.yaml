- name: Put the bundle beside the one in use
  when: edgeinfer_bundle | length > 0
  block:
    - name: Copy the bundle
      ansible.builtin.copy:
        src: "{{ edgeinfer_bundle }}/"
        dest: "{{ edgeinfer_version }}/"
        mode: "0644"
        directory_mode: "0755"

    - name: Note the bundle in use
      ansible.builtin.stat:
        path: "{{ edgeinfer_link }}"
      register: edgeinfer_earlier

    - name: Point to the new bundle
      ansible.builtin.file:
        state: link
        src: "{{ edgeinfer_version | basename }}"
        path: "{{ edgeinfer_link }}"
        follow: false
      register: edgeinfer_linked

- name: Check the pair on the box itself
  block:
    - name: Stage the config
      ansible.builtin.copy:
        src: "{{ edgeinfer_config }}"
        dest: "{{ edgeinfer_staged }}"
        mode: "0644"

    - name: Load the config and its models
      ansible.builtin.command:
        argv: ["{{ edgeinfer_command }}", check, "{{ edgeinfer_staged }}"]
      changed_when: false
  rescue:
    - name: Point to the earlier bundle again
      when: edgeinfer_earlier.stat.islnk | default(false)
      ansible.builtin.file:
        state: link
        src: "{{ edgeinfer_earlier.stat.lnk_target }}"
        path: "{{ edgeinfer_link }}"
        follow: false

    - name: Stop
      ansible.builtin.fail:
        msg: "The box refuses it, and keeps what it had: {{ ansible_failed_result.stderr | default(ansible_failed_result.msg) }}"

- name: Install the config
  ansible.builtin.copy:
    src: "{{ edgeinfer_staged }}"
    remote_src: true
    dest: "{{ edgeinfer_target }}"
    mode: "0644"
  register: edgeinfer_installed

- name: Find the daemon
  ansible.builtin.command:
    argv: ["{{ edgeinfer_command }}", status, --json, "{{ edgeinfer_target }}"]
  register: edgeinfer_before
  changed_when: false
  failed_when: false

- name: Start the service
  when: edgeinfer_before.stdout == ""
  ansible.builtin.systemd_service:
    name: "{{ edgeinfer_unit }}"
    state: started
    enabled: true

- name: Reload the daemon
  when:
    - edgeinfer_before.stdout != ""
    - edgeinfer_installed is changed or edgeinfer_linked is changed or (edgeinfer_before.stdout | from_json).config_error is string
  block:
    - name: Send SIGHUP
      ansible.builtin.shell: kill -HUP {{ (edgeinfer_before.stdout | from_json).pid | int }}
      changed_when: true

    - name: Wait until the daemon has taken it
      ansible.builtin.command:
        argv: ["{{ edgeinfer_command }}", status, --json, "{{ edgeinfer_target }}"]
      register: edgeinfer_after
      until: (edgeinfer_after.stdout | from_json).reloads > (edgeinfer_before.stdout | from_json).reloads
      retries: "{{ edgeinfer_reload_seconds }}"
      delay: 1
      changed_when: false
      failed_when: (edgeinfer_after.stdout | from_json).config_error is string
