# Two nodes on one machine. It is for a shell that has network, mount, UTS and PID namespaces of its
# own, which become node1. Files go to $state, in memory, so all ends with that shell.
# shellcheck shell=bash

state=/run/launchers

make_node1() {
  mount -t tmpfs -o mode=755 tmpfs /run
  mount -t tmpfs tmpfs /dev/shm
  mkdir "$state"
  export TMPDIR=$state
  printf '%s\n' '127.0.0.1 localhost' '10.77.0.1 node1' '10.77.0.2 node2' >"$state/hosts"
  mount --bind "$state/hosts" /etc/hosts
  hostname node1
  ip netns attach node1 $$
  ip link set lo up
}

make_node2() {
  ip netns add node2
  ip link add name eth0 type veth peer name eth0 netns node2
  ip address add 10.77.0.1/24 dev eth0
  ip link set eth0 up
  ip route add default dev eth0
  ip -netns node2 -batch - <<'END'
link set lo up
address add 10.77.0.2/24 dev eth0
link set eth0 up
route add default dev eth0
END
}

# Also writes `$state/rsh HOST WORDS`, which runs a shell's command on a node, as rsh would.
make_nodes() {
  make_node1
  make_node2
  cat >"$state/rsh" <<'END'
#!/bin/sh
host=$1
shift
exec nsenter --net="/run/netns/$host" unshare --uts sh -c "hostname $host && $*"
END
  chmod +x "$state/rsh"
}
