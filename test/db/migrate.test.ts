import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { migrate } from "../../db/migrate";
import { createDatabase } from "../support/database";

let db, folder;
const write = (name, sql) => writeFileSync(path.join(folder, name), sql);
const tables = async () =>
  (await db.query("select tablename from pg_tables where schemaname = 'public' order by 1")).map(
    (row) => row.tablename,
  );

beforeEach(async () => {
  ({ db } = await createDatabase({ empty: true }));
  folder = mkdtempSync(path.join(tmpdir(), "butler-migrations-"));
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
  expect(await tables()).toEqual(["migrations", "one"]);

  write("3.sql", "create table three ()");
  expect(await migrate(db, folder)).toEqual(["2.sql", "3.sql"]);
});

test("two at once migrate once", async () => {
  const applied = await Promise.all([migrate(db), migrate(db)]);
  expect(applied).toContainEqual([]);
  expect(applied.flat()).toEqual(readdirSync(path.join(__dirname, "../../db/migrations")).toSorted());
});

test("a newer schema is refused", async () => {
  write("3.sql", "create table three ()");
  await migrate(db, folder);
  rmSync(path.join(folder, "3.sql"));
  write("2.sql", "create table two ()");
  await expect(migrate(db, folder)).rejects.toMatchObject({
    code: "schema_too_new",
    message: expect.stringContaining("3.sql"),
  });
  expect(await tables()).toEqual(["migrations", "one", "three"]);
});
