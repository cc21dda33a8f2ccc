# An elastic job of four ranks, one in each pod. A pod that is restarted rejoins by itself. Name your
# own image below, and then:
#
#   openssl rand -hex 32 | tr -d '\n' | kubectl create secret generic train --from-file=secret=/dev/stdin
#   kubectl apply -f elastic.yaml
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None # Its name stands for the addresses of all pods.
  publishNotReadyAddresses: true
  selector:
    job-name: train
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 100
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      terminationGracePeriodSeconds: 60 # On SIGTERM a rank finishes its step, and leaves.
      containers:
        - name: rank
          image: your-image-with-train-py
          command: [python, train.py]
          env:
            - name: RONDO_SIZE
              value: "4"
            - name: RONDO_RENDEZVOUS # Where the job begins.
              value: train-0.train:7400
            - name: RONDO_PORT
              value: "7500"
            - name: RONDO_JOIN # Where it is found once it has.
              value: train:7500
            - name: RONDO_SECRET
              valueFrom:
                secretKeyRef: {name: train, key: secret}
