# Two replicas on a PostgreSQL of your own. Build and push the image, name it below, fill in a copy of
# example.env, then:
#   kubectl create secret generic dagmedic --from-env-file=.env
#   kubectl apply --filename kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: dagmedic
data:
  dagmedic.toml: |
    # Routes, rights and more deployments. The environment alone is enough to start.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dagmedic
spec:
  replicas: 2
  strategy:
    type: Recreate # an older release cannot work once a newer one has migrated the database
  selector:
    matchLabels:
      app.kubernetes.io/name: dagmedic
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dagmedic
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "3000"
    spec:
      # To read Airflow's pods, apply kubernetes-role.yaml, set this to true, and add
      # `serviceAccountName: dagmedic`.
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: dagmedic
      containers:
        - name: dagmedic
          image: registry.example.com/dagmedic:0.2.0
          envFrom:
            - secretRef:
                name: dagmedic
          ports:
            - name: http
              containerPort: 3000
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            # Without Slack, or a Slack outage would take every pod out of the Service and refuse callbacks.
            httpGet: {path: "/readyz?exclude=slack", port: http}
            periodSeconds: 10
            timeoutSeconds: 8
          lifecycle:
            preStop:
              # The Service stops sending callbacks a moment after the pod is told to end.
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # Read-only, so that with no database URL the bot refuses to start, and no pod gets its own SQLite.
            - {name: config, mountPath: /var/lib/dagmedic, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: dagmedic
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: dagmedic
  labels:
    app.kubernetes.io/name: dagmedic
spec:
  selector:
    app.kubernetes.io/name: dagmedic
  ports:
    - name: http
      port: 3000
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dagmedic
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: dagmedic
