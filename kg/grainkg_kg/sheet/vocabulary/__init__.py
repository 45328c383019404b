"""How labs write things: units, numbers, elements, alloys, properties, treatments, loads, headings and names."""
