// The key is grainkg_id, which no one else's nodes have, so these constraints touch only ours.
CREATE CONSTRAINT grainkg_study IF NOT EXISTS FOR (n:Study) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_sample IF NOT EXISTS FOR (n:Sample) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_condition IF NOT EXISTS FOR (n:Condition) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_alloy IF NOT EXISTS FOR (n:Alloy) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_element IF NOT EXISTS FOR (n:Element) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_size_class IF NOT EXISTS FOR (n:SizeClass) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_orientation_class IF NOT EXISTS FOR (n:OrientationClass) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_model IF NOT EXISTS FOR (n:Model) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_texture_component IF NOT EXISTS FOR (n:TextureComponent) REQUIRE n.grainkg_id IS UNIQUE;
CREATE CONSTRAINT grainkg_hall_petch IF NOT EXISTS FOR (n:HallPetch) REQUIRE n.grainkg_id IS UNIQUE;
