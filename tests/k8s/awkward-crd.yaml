# Names that are keywords, macros, code, or the same once they are made into identifiers.
apiVersion: v1
kind: Namespace
metadata: {name: ignored}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: eofs.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: EOF, plural: eofs}
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema: {openAPIV3Schema: {type: object, properties: {old: {type: string}}}}
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: A description that must stay out.
          properties:
            type: {type: string}
            from: {type: string}
            spec:
              type: object
              properties:
                "": {type: string}
                "\"};\n#error injected\n//\\": {type: string}
                "3d": {type: boolean}
                "NULL": {type: number}
                EofSpec: {type: string}
                a-b: {type: object, properties: {c: {type: string}}}
                a.b: {type: object, properties: {d: {type: string}}}
                a_b: {type: integer}
                class: {type: string}
                class_: {type: string}
                errno: {type: integer}
                extra: {type: string}
                free: {x-kubernetes-preserve-unknown-fields: true}
                größe: {type: integer}
                matrix: {type: array, items: {type: array, items: {type: integer}}}
                object: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: string}}}
                port: {x-kubernetes-int-or-string: true}
                rootward_shape: {type: string}
                st_mtime: {type: integer}
                users:
                  type: object
                  additionalProperties: {type: object, properties: {admin: {type: boolean}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: eofspecs.example.com}
spec:
  group: "example.com\");\n#error injected"
  names: {kind: "EofSpec */ {", plural: eofspecs}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
