create database temporal;
create database temporal_visibility;
