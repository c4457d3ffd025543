# Lets the bot read why Airflow's pods died or wait. It can change nothing, and cannot read Secrets.
# Apply it in Airflow's namespace:
#   kubectl apply --namespace airflow --filename kubernetes-role.yaml
# If the bot runs in another namespace, create the ServiceAccount there, and add that namespace to the subject.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dagmedic
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dagmedic
rules:
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dagmedic
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dagmedic
subjects:
  - kind: ServiceAccount
    name: dagmedic
