// A sync clears the revision when it begins, and sets a new one when it ends.
OPTIONAL MATCH (n:Study {grainkg_id: $study})
RETURN n.revision AS revision
