CREATE TABLE devices (id TEXT PRIMARY KEY, site TEXT);
INSERT INTO devices VALUES ('boiler-1', 'north'), ('boiler-2', 'north'), ('chiller-1', 'south');
