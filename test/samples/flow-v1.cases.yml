trellis_cases: 1
requests:
- Summarize a report for its reader.
- Answer in French.
cases:
- name: case 1
  inputs:
    reader: Ada
    report: {file: report.txt, text: Sales rose by 4%.}
  aim: known:named
  written_by: a-model
- name: no reader
  inputs:
    report: {file: flow-v1.yml}
  expect: It names no reader.
- inputs:
    report: {stand_in: image}
