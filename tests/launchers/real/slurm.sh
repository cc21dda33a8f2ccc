# A Slurm cluster on the two nodes of nodes.sh, with its controller on node1.
# shellcheck shell=bash disable=SC2154

write_slurm_conf() {
  cat >"$SLURM_CONF" <<END
ClusterName=rondo
SlurmctldHost=node1
SlurmUser=root
StateSaveLocation=$state/slurmctld
SlurmdSpoolDir=$state/slurmd-%n
SlurmdPidFile=$state/slurmd-%n.pid
TmpFS=$state/tmp-%n
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
LaunchParameters=use_interactive_step
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=node[1-2] CPUs=4
PartitionName=all Nodes=ALL Default=YES
END
}

# Fails unless both nodes are idle within 20 s.
start_slurm() {
  export SLURM_CONF=$state/slurm.conf
  write_slurm_conf
  mkdir /run/munge "$state"/tmp-node{1,2}
  mungekey --keyfile "$state/munge.key" || return
  munged --force --key-file "$state/munge.key" --log-file "$state/munged.log" \
    --seed-file "$state/munged.seed" || return
  slurmctld -L "$state/slurmctld.log" || return
  slurmd -L "$state/slurmd-1.log" || return
  "$state/rsh" node2 slurmd -L "$state/slurmd-2.log" || return
  local deadline=$((SECONDS + 20))
  until [[ $(timeout 5 sinfo --noheader --format '%D %t') == '2 idle' ]]; do
    ((SECONDS < deadline)) || return
    sleep 0.1
  done
}
