import fs from "node:fs";
import path from "node:path";
import { libpqEnvironment } from "../../../db/connection";
import { backUp, dump } from "../../../server/operations/backup";
import { getPostgresTools } from "../../../server/operations/postgres-tools";
import { restore } from "../../../server/operations/restore";
import { withDatabase } from "../../../server/with-database";
import { createDatabase } from "../../support/database";
import { backupsIn, contents, newPlace, optionsIn } from "../../support/operations";

/** No connection stays open, since a restore would take it for a server's. */
async function setUp(empty = false) {
  const place = newPlace();
  const database = await createDatabase({ empty });
  await database.close();
  const options = optionsIn(place, { DATABASE_URL: database.url });
  const sql = (text: string) => withDatabase(options, ({ db }) => db.query(text));
  const now = () => withDatabase(options, ({ db }) => contents(db));
  return { place, options, sql, now, ...database };
}

test("data is replaced only with --force, and the backup taken first brings it back", async () => {
  const { place, options, sql, now } = await setUp();
  const [file, first] = [await backUp(options), await now()];
  await sql("insert into users (name) values ('ada'); create table of_a_later_version (id serial)");
  const second = await now();

  await expect(restore(options, file, false)).rejects.toThrow("--force");
  expect(await now()).toEqual(second);
  await restore(options, file, true);
  expect(await now()).toEqual(first);
  const saved = path.join(place.home, "backups", backupsIn(place)[0]!);
  expect(options.said).toEqual([expect.stringContaining(saved)]);
  await restore(options, saved, true);
  expect(await now()).toEqual(second);
});

test("a file that is missing, no backup, cut short, another program's or a newer Butler's is refused", async () => {
  const { place, options, sql, now } = await setUp();
  const at = (name: string) => path.join(place.cwd, name);
  const whole = fs.readFileSync(await backUp(options));
  fs.writeFileSync(at("cut"), whole.subarray(0, -40));
  fs.writeFileSync(at("empty"), "");
  await sql("insert into migrations (name) values ('9999_future.sql')");
  await backUp(options, at("newer"));
  await sql("alter table migrations rename to other");
  await withDatabase(options, async (database) =>
    dump(await getPostgresTools(database, () => {}), at("foreign")),
  );
  const before = await now();

  for (const [name, why] of Object.entries({
    missing: "there is no file",
    ".": "there is no file",
    empty: "not a file that butler backup wrote",
    "butler.toml": "not a file that butler backup wrote",
    cut: "damaged or cut short",
    foreign: "no Butler data",
    newer: "newer Butler (9999_future.sql)",
  })) {
    await expect(restore(options, at(name), true)).rejects.toThrow(why);
  }
  expect(await now()).toEqual(before);
});

test("a restore that fails part of the way changes neither the database nor Temporal's folder", async () => {
  const { place, options, sql, now } = await setUp();
  await sql("create schema mine; create domain mine.note as text; create table notes (note mine.note)");
  const file = await backUp(options);
  await sql("drop schema mine cascade; insert into users (name) values ('ada')");
  fs.mkdirSync(path.join(place.home, "temporal"));
  const before = await now();

  await expect(restore(options, file, true)).rejects.toThrow(/Nothing was restored.*"mine" does not exist/);
  expect(await now()).toEqual(before);
  expect(fs.existsSync(path.join(place.home, "temporal"))).toBe(true);
});

test("a view in another schema, which no backup holds, is not dropped", async () => {
  const { options, sql } = await setUp();
  const file = await backUp(options);
  await sql("create schema reports; create view reports.names as select name from users");

  await expect(restore(options, file, true)).rejects.toThrow("another schema");
  expect(await sql("select from reports.names")).toHaveLength(2);
});

test("a plain role restores a constraint whose function calls another by its bare name", async () => {
  const source = await setUp();
  await source.sql(`
    create function is_agent(id text) returns boolean language plpgsql as $$ begin return task_of(id) is not null; end $$;
    create table notes (agent text check (is_agent(agent)));
    insert into notes values (gen_random_uuid())`);
  const { place, sql, now, name, url } = await setUp(true);
  const password = "p@ss:w/rd ?#%";
  await sql(`create role ${name} login password '${password}'; grant create on schema public to ${name}`);
  const DATABASE_URL = Object.assign(new URL(url), {
    username: name,
    password: encodeURIComponent(password),
  }).href;

  const file = await backUp(source.options);
  await restore(optionsIn(place, { DATABASE_URL }), file, false);
  await restore(optionsIn(place, { DATABASE_URL }), file, true);
  expect(await now()).toEqual(await source.now());
});

test("a backup overwrites nothing, is not made of nothing, and tells no password", async () => {
  const { place, options, url } = await setUp(true);
  await expect(backUp(options, path.join(place.cwd, "butler.toml"))).rejects.toThrow("already exists");
  await expect(backUp(options, path.join(place.cwd, "no/file"))).rejects.toThrow("no folder");
  await expect(backUp(options)).rejects.toThrow("no Butler data");
  await expect(backUp(optionsIn(place))).rejects.toThrow("no Butler data");
  expect(fs.existsSync(place.home)).toBe(false);

  const DATABASE_URL = Object.assign(new URL(url), { password: "wrong-secret" }).href;
  const { message } = await backUp(optionsIn(place, { DATABASE_URL })).catch((error) => error);
  expect(message).toContain("password authentication failed");
  expect(message).not.toContain("wrong-secret");
});

test("the driver's own TLS spellings reach Postgres's programs as theirs", () => {
  const modeOf = (query: string) => libpqEnvironment(`postgres://a:b@127.0.0.1/c?${query}`).PGSSLMODE;
  expect(["sslmode=no-verify", "ssl=true", "sslmode=verify-full"].map(modeOf)).toEqual([
    "require",
    "require",
    "verify-full",
  ]);
});
