import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { migrate } from "../../../db/migrate";
import { createDatabase } from "../../support/database";

let db, folder;
const write = (name, sql) => writeFileSync(path.join(folder, "migrations", name), sql);
const writeFunction = (name, value) =>
  writeFileSync(
    path.join(folder, "functions", `${name}.sql`),
    `create or replace function ${name}() returns int language sql as $$ select ${value} $$`,
  );
const tables = async () =>
  (await db.query("select tablename from pg_tables where schemaname = 'public' order by 1")).map(
    (row) => row.tablename,
  );

beforeEach(async () => {
  ({ db } = await createDatabase({ empty: true }));
  folder = mkdtempSync(path.join(tmpdir(), "butler-migrations-"));
  for (const name of ["migrations", "functions"]) mkdirSync(path.join(folder, name));
  write("1.sql", "create table one ()");
});

afterEach(async () => {
  await db.close();
  rmSync(folder, { recursive: true });
});

test("a failed migration changes nothing, not even by those before it", async () => {
  await migrate(db, folder);
  write("2.sql", "create table two ()");
  write("3.sql", "create table three (); select 1 / 0");
  await expect(migrate(db, folder)).rejects.toMatchObject({
    code: "migration_failed",
    message: expect.stringMatching(/3\.sql.*division by zero/),
  });
  expect(await tables()).toEqual(["function_hashes", "migrations", "one"]);

  write("3.sql", "create table three ()");
  expect(await migrate(db, folder)).toEqual(["2.sql", "3.sql"]);
});

test("two at once migrate once", async () => {
  const applied = await Promise.all([migrate(db), migrate(db)]);
  expect(applied).toContainEqual([]);
  expect(applied.flat()).toEqual(readdirSync(path.join(__dirname, "../../../db/migrations")).toSorted());
});

test("a newer schema is refused", async () => {
  write("3.sql", "create table three ()");
  await migrate(db, folder);
  rmSync(path.join(folder, "migrations", "3.sql"));
  write("2.sql", "create table two ()");
  await expect(migrate(db, folder)).rejects.toMatchObject({
    code: "schema_too_new",
    message: expect.stringContaining("3.sql"),
  });
  expect(await tables()).toEqual(["function_hashes", "migrations", "one", "three"]);
});

test("a function is applied again when its text changes, or when a migration may have dropped it", async () => {
  writeFunction("a", "b() + 1");
  writeFunction("b", "1");
  await migrate(db, folder);
  expect(await migrate(db, folder)).toEqual([]);

  writeFunction("b", "2");
  expect(await migrate(db, folder)).toEqual(["functions/b.sql"]);
  expect(await db.query("select a()")).toEqual([{ a: 3 }]);

  write("2.sql", "drop function b");
  await migrate(db, folder);
  expect(await db.query("select a()")).toEqual([{ a: 3 }]);
});

test("each function of the database has one file, and no old signature is left", async () => {
  await migrate(db);
  const functions = await db.query(
    "select proname || '.sql' as file from pg_proc where pronamespace = 'public'::regnamespace",
  );
  expect(functions.map(({ file }) => file).toSorted()).toEqual(
    readdirSync(path.join(__dirname, "../../../db/functions")).toSorted(),
  );
});
