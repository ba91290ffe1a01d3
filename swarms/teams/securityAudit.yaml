name: securityAudit
description: Audit the project for exploitable flaws and exposed data
roles: [Security Engineer, Architect, Ops, Privacy Counsel]
readsProject: true
deliverable: >-
  State the assets, entry points and attacker assumed. Rank findings by reachability and impact,
  each with file and line, the access needed, the fix and a check that the fix holds, keeping
  traced flaws apart from suspicions and hardening advice. Locate any secret that needs rotating
  without repeating its value, and list what the audit did not cover.
