-- One row, from the worker that last started or saw a change: the API may run where no tool does.
create table tool_catalog (
  one boolean primary key default true check (one),
  catalog json not null
);
