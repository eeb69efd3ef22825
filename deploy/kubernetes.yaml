# kubectl create secret generic skillcell --from-literal=token="$(openssl rand -hex 32)"
# kubectl apply -f deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skillcell
spec:
  replicas: 2
  selector:
    matchLabels: { app: skillcell }
  template:
    metadata:
      labels: { app: skillcell }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than --timeout, so that calls in progress can finish.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      # The engines are compiled for the node's processor before the pod takes calls.
      initContainers:
        - name: setup
          image: &image skillcell:0.1.0
          args: [setup]
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: &mounts
            - { name: home, mountPath: /home/skillcell }
            - { name: tmp, mountPath: /tmp }
      containers:
        - name: skillcell
          image: *image
          args:
            - serve
            - /skills
            - --transport=http
            - --host=0.0.0.0
            # Each name by which the Service can be reached.
            - --allow-host=skillcell
            - --allow-host=skillcell.$(NAMESPACE)
            - --allow-host=skillcell.$(NAMESPACE).svc
            - --allow-host=skillcell.$(NAMESPACE).svc.cluster.local
            - --stateless
            - --discard-workspaces
            - --timeout=30
            # These two, multiplied, must fit in the memory limit below.
            - --max-running=8
            - --memory=256M
            - --max-disk=64M
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            - name: SKILLCELL_TOKEN
              valueFrom:
                secretKeyRef: { name: skillcell, key: token }
          ports:
            - { name: http, containerPort: 8000 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 2560Mi }
          securityContext: *restricted
          volumeMounts: *mounts
      volumes:
        - { name: home, emptyDir: { sizeLimit: 8Gi } }
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: skillcell
spec:
  selector: { app: skillcell }
  ports:
    - { name: http, port: 80, targetPort: http }
