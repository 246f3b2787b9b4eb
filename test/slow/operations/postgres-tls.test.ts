/** Each URL is tried with the pool, and with libpq itself, on a Postgres of this file's own. */
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, chownSync, copyFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pino } from "pino";
import { watchChanges } from "../../../db/changes";
import { connectAlone, libpqEnvironment } from "../../../db/connection";
import { type Database, openDatabase } from "../../../db/pool";
import { lockHome, startPostgres } from "../../../embedded";
import { until } from "../../support/wait";

const home = mkdtempSync(path.join(tmpdir(), "butler-tls-"));
const file = (name: string) => path.join(home, name);
const USES_TLS =
  "select case when ssl then 'tls' else 'plain' end as way from pg_stat_ssl where pid = pg_backend_pid()";
let lock: Awaited<ReturnType<typeof lockHome>>;
let postgres: Awaited<ReturnType<typeof startPostgres>>;
let admin: Database;
const data = file("postgres/data");

beforeAll(async () => {
  lock = await lockHome(home);
  postgres = await startPostgres({ home, log: pino({ level: "silent" }), say: () => {} });
  admin = openDatabase(postgres.url, 1);
  for (const name of ["server", "other", "butler"]) {
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -addext subjectAltName=DNS:localhost -keyout ${name}.key -out ${name}.crt`;
    execFileSync("openssl", args.split(" "), { cwd: home, stdio: "pipe" });
  }
  const { uid, gid } = statSync(data);
  for (const name of ["server.crt", "server.key", "butler.crt"]) {
    copyFileSync(file(name), path.join(data, name));
    chownSync(path.join(data, name), uid, gid);
    chmodSync(path.join(data, name), 0o600);
  }
  await admin.query("alter system set ssl_ca_file = 'butler.crt'");
});
afterAll(async () => {
  await admin.close();
  await postgres.stop();
  await lock.release();
  rmSync(home, { recursive: true, force: true });
});

async function configure(ssl: string, rule: string) {
  const loadedAt = async () => (await admin.query("select pg_conf_load_time()::text as at"))[0]!.at;
  const before = await loadedAt();
  writeFileSync(path.join(data, "pg_hba.conf"), `${rule}\n`);
  await admin.query(`alter system set ssl = ${ssl}`);
  await admin.query("select pg_reload_conf()");
  await until(async () => (await loadedAt()) !== before);
}

const urlWith = (query: string, hostname = "127.0.0.1") =>
  Object.assign(new URL(postgres.url), { hostname, search: query.replaceAll("~", home) }).href;

function psql(args: string[], env: object) {
  const { stdout } = spawnSync(path.join(postgres.binDir!, "psql"), ["-XwAtc", USES_TLS, ...args], {
    env: { HOME: home, ...env },
    encoding: "utf8",
  });
  return stdout.trim() || "refused";
}

/** How the pool, a lone connection and Postgres's programs connect. */
async function waysOf(url: string) {
  const db = openDatabase(url, 1);
  const pool = await db.query(USES_TLS).then(
    ([row]) => row!.way,
    (error) => error.code.replace("database_", ""),
  );
  await db.close();
  const alone = await connectAlone(url).then(
    (client) => client.query(USES_TLS).then(({ rows }) => client.end().then(() => rows[0].way)),
    () => "refused",
  );
  return { pool, alone, programs: psql([], libpqEnvironment(url)) };
}

const QUERIES = ["", "disable", "allow", "prefer", "require", "verify-ca", "verify-full"].flatMap((mode) =>
  mode
    ? ["", "&sslrootcert=~/server.crt", "&sslrootcert=~/other.crt"].map((root) => `sslmode=${mode}${root}`)
    : "",
);
const ALL = "all all 127.0.0.1/32 scram-sha-256";

test.each([
  ["has no TLS", "off", `host ${ALL}`, ["plain", "refused"]],
  ["offers TLS", "on", `host ${ALL}`, ["plain", "refused", "tls"]],
  ["demands TLS", "on", `hostssl ${ALL}`, ["refused", "tls"]],
  ["has TLS, but not for us", "on", `hostnossl ${ALL}`, ["plain", "refused"]],
])("every sslmode does what libpq does on a server that %s", async (_, ssl, rule, expected) => {
  await configure(ssl, rule);
  const seen = new Set<string>();
  for (const url of [
    ...QUERIES.map((query) => urlWith(query)),
    urlWith("sslmode=verify-full&sslrootcert=~/server.crt", "localhost"),
  ]) {
    const way = psql([url], {});
    seen.add(way);
    expect({ url, ...(await waysOf(url)) }).toEqual({ url, pool: way, alone: way, programs: way });
  }
  expect([...seen].toSorted()).toEqual(expected);
});

describe("with a self-signed certificate", () => {
  const all = (way: string) => ({ pool: way, alone: way, programs: way });
  beforeAll(() => configure("on", `host ${ALL}`));
  afterEach(() => ["PGSSLMODE", "PGSSLROOTCERT"].forEach((name) => delete process.env[name]));

  test.each([
    ["", { PGSSLMODE: "require" }, "tls"],
    ["", { PGSSLMODE: "disable" }, "plain"],
    ["", { PGSSLMODE: "verify-full" }, "refused"],
    ["sslmode=disable", { PGSSLMODE: "require" }, "plain"],
    ["sslmode=verify-ca", { PGSSLROOTCERT: file("server.crt") }, "tls"],
    ["sslmode=require", { PGSSLROOTCERT: file("other.crt") }, "refused"],
    ["sslmode=no-verify", {}, "tls"],
    ["ssl=no-verify", {}, "tls"],
    ["ssl=0", {}, "plain"],
    ["sslmode=require&uselibpqcompat=true", {}, "tls"],
    ["sslrootcert=~/other.crt", {}, "refused"],
  ])("?%s with %j is %s", async (query, env, way) => {
    Object.assign(process.env, env);
    expect(await waysOf(urlWith(query))).toEqual(all(way));
  });

  test("ssl=true still verifies it", async () => {
    expect(await waysOf(urlWith("ssl=true"))).toMatchObject({ pool: "refused", alone: "refused" });
  });

  test("LISTEN and pg_dump connect with sslmode=require", async () => {
    const url = urlWith("sslmode=require");
    const changes = watchChanges(url);
    const listening =
      "select ssl from pg_stat_activity join pg_stat_ssl using (pid) where query like 'listen %'";
    expect(await until(async () => (await admin.query(listening))[0])).toEqual({ ssl: true });
    await changes.close();

    const dump = execFileSync(path.join(postgres.binDir!, "pg_dump"), { env: libpqEnvironment(url) });
    expect(String(dump)).toContain("dump complete");
  });

  test("a client's certificate is sent", async () => {
    await configure("on", `hostssl ${ALL} clientcert=verify-ca`);
    expect(await waysOf(urlWith("sslmode=require"))).toEqual(all("refused"));
    expect(await waysOf(urlWith("sslmode=require&sslcert=~/butler.crt&sslkey=~/butler.key"))).toEqual(
      all("tls"),
    );
  });
});
