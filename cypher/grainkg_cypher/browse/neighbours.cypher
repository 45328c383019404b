// Some of a node's relationships. Each type takes its turn, so that a cut leaves none out.
MATCH (n {study: $study})-[r]-(other {study: $study}) WHERE elementId(n) = $node
WITH n, type(r) AS kind, startNode(r) = n AS outgoing, collect([r, other]) AS links
UNWIND range(0, size(links) - 1) AS place
RETURN n, links[place] ORDER BY place
