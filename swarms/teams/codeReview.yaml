name: codeReview
description: Review the project's code for defects, missing tests and risk
roles: [Code Reviewer, Test Engineer, Security Engineer, Performance Engineer, Technical Writer]
readsProject: true
deliverable: >-
  Give a verdict: approve, approve after named fixes, or rework. List findings by severity with
  duplicates merged, each with file and line, the triggering case and the smallest fix, keeping
  blockers apart from suggestions. Say what was not read and whether any test was run.
