apiVersion: v2
name: rootward
description: Says of every rollout whether it is done, moving or stuck, and why
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [rollouts, monitoring, prometheus]
