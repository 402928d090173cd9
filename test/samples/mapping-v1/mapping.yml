format_version: 1
nodes:
  - {file: staff.csv, label: Person, id: badge, columns: [badge, name, hired], types: {badge: string}}
  - {file: teams.csv, label: Team, id: code}
relationships:
  - file: staff.csv
    type: WORKS_IN
    from: {label: Person, column: badge}
    to: {label: Team, column: team}
  - file: reviews.csv
    type: REVIEWED
    from: {label: Person, column: reviewer}
    to: {label: Person, column: author}
