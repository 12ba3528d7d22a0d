apiVersion: v2
name: mcfg
description: Keeps the operating system of Kubernetes nodes in a declared state
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
