// Ann knows Bob and Cy; Bob knows Cy, twice; Cy knows Di; Di knows herself; Eve knows nobody.
CREATE
  (ann:Person:Mayor {name: 'Ann', age: 30, id: 9007199254740993, secret: 'a', tags: ['x', 'y'],
                     born: date('1990-01-31'), home: point({latitude: 52.5, longitude: 13.4})}),
  (bob:Person {name: 'Bob', age: 40, id: 9007199254740992, secret: 'b', since: '2001-02-03'}),
  (cy:Person {name: 'Cy', age: 50, title: 'Dr', type: 'guest'}),
  (di:Person {name: 'Di', age: 40}),
  (eve:Person {name: 'Eve'}),
  (mill:`Legal Entity` {name: 'DELETE me', `tax code`: 'T-1', `名称`: '磨坊', secret: 'm',
                        opened: localdatetime('2020-05-06T07:08:09')}),
  (ann)-[:KNOWS {weight: 1}]->(bob),
  (ann)-[:KNOWS {weight: 2}]->(cy),
  (bob)-[:KNOWS {weight: 3}]->(cy),
  (bob)-[:KNOWS {weight: 4}]->(cy),
  (cy)-[:KNOWS {weight: 5}]->(di),
  (di)-[:KNOWS {weight: 6}]->(di),
  (ann)-[:`WORKS AT` {type: 'full', id: 7}]->(mill),
  (di)-[:`WORKS AT` {type: 'part'}]->(mill)
