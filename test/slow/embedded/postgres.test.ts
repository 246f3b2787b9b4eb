import fs from "node:fs";
import path from "node:path";
import { startPostgres } from "../../../embedded";
import { findPostgresBinaries } from "../../../embedded/postgres-binaries";
import { findProcess } from "../../../embedded/processes";
import { findOnPath } from "../../../embedded/programs";
import {
  awkwardHome,
  eventually,
  isRoot,
  optionsFor,
  query,
  setEnv,
  startBystander,
  started,
  startOtherButler,
  tempFolder,
  testIf,
  useEmptyCache,
} from "../../support/embedded";

const hasPostgres =
  fs.existsSync("/usr/lib/postgresql") ||
  ["initdb", "micromamba"].some((name) => findOnPath(name).length > 0);
const postgresTest = testIf(hasPostgres, "Postgres or micromamba");
const start = (home: string) => started(startPostgres(optionsFor(home)));

postgresTest("a new cluster is private, durable and UTF-8, and keeps its data and port", async () => {
  const home = awkwardHome();
  setEnv("LC_ALL", "en_US.ISO-8859-1");
  const first = await start(home);

  const names = ["fsync", "listen_addresses", "max_connections", "server_encoding"];
  const [settings] = await query(
    first.url,
    `select ${names.map((name) => `current_setting('${name}')`).join(" || ' ' || ")} as all`,
  );
  expect(settings.all).toBe("on 127.0.0.1 200 UTF8");
  expect(first.singleSession).toBe(false);
  expect(fs.existsSync(path.join(first.binDir!, "pg_dump"))).toBe(true);
  expect(fs.statSync(path.join(home, "postgres", "password")).mode & 0o777).toBe(0o600);
  await expect(query(first.url.replace(/:\w+@/, ":wrong@"), "select 1")).rejects.toMatchObject({
    code: "28P01",
  });
  await query(first.url, "create database another");
  await query(first.url, "create table notes as select '京都' as note");

  const pid = first.pid()!;
  await first.stop();
  expect(findProcess(pid)).toBeUndefined();
  const second = await start(home);
  expect(second.url).toBe(first.url);

  await second.stop();
  fs.rmSync(path.join(home, "postgres", "password"));
  const third = await start(home);
  expect(third.url).not.toBe(first.url);
  expect(await query(third.url, "select * from notes")).toEqual([{ note: "京都" }]);
});

testIf(hasPostgres && isRoot, "root")("root's data stays in a private home, under another user", async () => {
  const home = tempFolder();
  await start(home);

  expect(fs.statSync(path.join(home, "postgres", "data", "PG_VERSION")).uid).not.toBe(0);
  expect(fs.statSync(home)).toMatchObject({ uid: 0, mode: 0o40700 });
});

postgresTest("a killed Postgres comes back, although a busy backend outlived it", async () => {
  const postgres = await start(awkwardHome());
  const busy = query(postgres.url, "do $$ begin loop end loop; end $$").catch((error) => error);
  let backend = 0;
  await eventually(async () => {
    [{ pid: backend }] = await query(
      postgres.url,
      "select pid from pg_stat_activity where query like 'do %'",
    );
  });

  const pid = postgres.pid()!;
  process.kill(pid, "SIGKILL");

  expect(await busy).toBeInstanceOf(Error);
  await eventually(() => query(postgres.url, "select 1"));
  expect(postgres.pid()).not.toBe(pid);
  expect(findProcess(backend)).toBeUndefined();
});

postgresTest(
  "after a crash, a leftover server is replaced, and a stranger with its pid is left alone",
  async () => {
    const home = awkwardHome();
    const crashed = await startOtherButler(home, "postgres");
    await query(crashed.postgres.url, "create table notes as select 'kept' as note");
    process.kill(-crashed.pid, "SIGINT");
    await crashed.exited;
    expect(findProcess(crashed.postgres.pid)).toBeDefined();

    const next = await startOtherButler(home, "postgres");
    await next.kill();
    process.kill(next.postgres.pid, "SIGKILL");
    expect(findProcess(crashed.postgres.pid)).toBeUndefined();

    const stranger = await startBystander();
    for (const file of ["run/postgres.json", "postgres/data/postmaster.pid"].map((name) =>
      path.join(home, name),
    )) {
      fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(next.postgres.pid, String(stranger.pid)));
    }
    const last = await start(home);
    expect(last.url).toBe(crashed.postgres.url);
    expect(await query(last.url, "select * from notes")).toEqual([{ note: "kept" }]);
    expect(findProcess(stranger.pid)).toBeDefined();
  },
);

postgresTest("a server that can't start says why in one line", async () => {
  const home = tempFolder();
  const dataDir = path.join(home, "postgres", "data");
  const binaries = await findPostgresBinaries(undefined, () => undefined);
  fs.mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  fs.writeFileSync(path.join(dataDir, "PG_VERSION"), `${binaries!.major}\n`);
  fs.writeFileSync(path.join(dataDir, "postgresql.conf"), "no_such_setting = 1\n");
  fs.writeFileSync(path.join(home, "postgres", "password"), "secret");

  await expect(start(home)).rejects.toMatchObject({
    code: "postgres_start_failed",
    message: expect.stringMatching(/^.*configuration file .* contains errors \(see .*postgres\.log\)$/),
  });
});

test("data of a version that can't be had is never replaced", async () => {
  const home = tempFolder();
  fs.mkdirSync(path.join(home, "postgres", "data"), { recursive: true });
  fs.writeFileSync(path.join(home, "postgres", "data", "PG_VERSION"), "99\n");
  useEmptyCache();
  setEnv("PATH", "");

  await expect(start(home)).rejects.toMatchObject({
    code: "postgres_version_missing",
    message: expect.stringContaining("needs Postgres 99"),
  });
  expect(fs.readdirSync(path.join(home, "postgres", "data"))).toEqual(["PG_VERSION"]);
  expect(fs.existsSync(path.join(home, "pglite"))).toBe(false);
});
