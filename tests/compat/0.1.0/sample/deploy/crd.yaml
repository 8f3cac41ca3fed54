apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.samples.rootward.io
spec:
  group: samples.rootward.io
  names: {kind: App, plural: apps}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - name: Message
          type: string
          priority: 1
          jsonPath: '.status.conditions[?(@.type=="Ready")].message'
      schema:
        openAPIV3Schema:
          description: An application, as a set of processes.
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                # APP-PROCESS names a Service, and a StatefulSet, which can have 52 characters.
                name: {type: string, maxLength: 30, pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'}
            spec:
              type: object
              required: [processes]
              properties:
                guard:
                  description: Roll one process at a time, and none while another's rollout is broken.
                  type: boolean
                healthCheckTimeout:
                  description: How long a new Pod may run without becoming Ready. The default is 120s, and "0" is no limit.
                  type: string
                  pattern: '^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
                rolloutTimeout:
                  description: How long a process's rollout may take. The default is 10m, and "0" is no limit.
                  type: string
                  pattern: '^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$'
                processes:
                  type: array
                  minItems: 1
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, image]
                    x-kubernetes-validations:
                      - rule: "self.type == 'StatefulSet' || !has(self.volumeClaimTemplates)"
                        message: "volumeClaimTemplates needs type: StatefulSet"
                    properties:
                      name: {type: string, maxLength: 20, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                      type: {type: string, enum: [Deployment, StatefulSet], default: Deployment}
                      image: {type: string, minLength: 1}
                      replicas: {type: integer, format: int32, minimum: 0, default: 1}
                      port:
                        description: Gives the process the Service APP-PROCESS, and a readiness probe.
                        type: integer
                        minimum: 1
                        maximum: 65535
                      command: {type: array, items: {type: string}}
                      args: {type: array, items: {type: string}}
                      env:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [name]
                        items:
                          type: object
                          required: [name]
                          properties:
                            name: {type: string}
                            value: {type: string}
                      volumeMounts:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [mountPath]
                        items:
                          type: object
                          required: [name, mountPath]
                          properties:
                            name: {type: string}
                            mountPath: {type: string}
                      volumeClaimTemplates:
                        description: As in a StatefulSet. The claims outlive the process and the App.
                        type: array
                        items:
                          type: object
                          required: [metadata, spec]
                          properties:
                            metadata:
                              type: object
                              required: [name]
                              properties:
                                name: {type: string}
                            spec:
                              type: object
                              required: [accessModes, resources]
                              properties:
                                accessModes: {type: array, items: {type: string}}
                                storageClassName: {type: string}
                                resources:
                                  type: object
                                  properties:
                                    requests:
                                      type: object
                                      additionalProperties: {x-kubernetes-int-or-string: true}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                processes:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      type: {type: string}
                      phase:
                        description: The rollout's phase, "waiting" for another's to end, or "blocked" if the process cannot be written.
                        type: string
                      reason: {type: string}
                      message: {type: string}
                      desired: {type: integer}
                      updated: {type: integer}
                      ready: {type: integer}
                      old: {type: integer}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
