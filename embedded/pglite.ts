import fs from "node:fs";
import path from "node:path";
import { ButlerError } from "../domain/errors";
import type { LocalOptions, LocalPostgres } from "./options";
import { claimPort, LOOPBACK } from "./ports";
import { DATABASE } from "./postgres-cluster";
import { run, serverEnv, type Command } from "./programs";
import { answersQueries } from "./readiness";
import { stopLeftover, supervise, type ServerKind } from "./supervisor";

const PGLITE: ServerKind = { name: "pglite", stopSignals: ["SIGTERM"], stopGraceMs: 3_000 };

const CREATE_SCRIPT = `
const [, engine, , dataDir, database] = process.argv;
require(engine).PGlite.create(dataDir).then(async (db) => {
  await db.exec("create database " + database);
  await db.close();
  process.exit(0);
});
`;

// The package's own command can't choose a database. Clients take turns at the one session, and
// several are let in, as a new connection may arrive before the last one's end has been noticed.
const SERVE_SCRIPT = `
const [, engine, socket, dataDir, database, host, port] = process.argv;
require(engine).PGlite.create({ dataDir, database }).then(async (db) => {
  await db.exec("set timezone = 'UTC'");
  const server = new (require(socket).PGLiteSocketServer)({ db, host, port: Number(port), maxConnections: 20 });
  await server.start();
  process.once("SIGTERM", () => server.stop().then(() => db.close()).finally(() => process.exit(0)));
});
`;

export function hasPgliteData(home: string): boolean {
  return fs.existsSync(path.join(home, "pglite"));
}

/** The last resort: Postgres compiled to WebAssembly, in a child process behind a socket server. */
export async function startPglite(options: LocalOptions): Promise<LocalPostgres> {
  const { home } = options;
  const packages = getPackages(home);
  const command = (script: string, ...args: string[]): Command => ({
    file: process.execPath,
    args: ["-e", script, packages.engine, packages.socket, ...args],
    env: serverEnv(),
  });
  options.say(
    "Using PGlite, which is only for trying Butler out: one session, no password, no fsync. For real use, install Postgres and start with a new BUTLER_HOME.",
  );
  await stopLeftover(PGLITE, options);

  const dataDir = path.join(home, "pglite");
  if (!hasPgliteData(home)) {
    // Built in a draft folder and then renamed, so an interrupted first start leaves no broken database.
    const draft = fs.mkdtempSync(path.join(home, "run", "pglite-draft-"));
    await run(command(CREATE_SCRIPT, draft, DATABASE));
    fs.renameSync(draft, dataDir);
  }

  const claim = await claimPort(home, "postgres");
  const url = `postgres://postgres@${LOOPBACK}:${claim.port}/${DATABASE}?sslmode=disable`;
  const server = await supervise(
    {
      ...PGLITE,
      prepare: () => command(SERVE_SCRIPT, dataDir, DATABASE, LOOPBACK, String(claim.port)),
      isReady: () => answersQueries(url),
      dispose: claim.release,
    },
    options,
  );
  return { ...server, url, singleSession: true };
}

function getPackages(home: string): { engine: string; socket: string } {
  try {
    return {
      engine: require.resolve("@electric-sql/pglite"),
      socket: require.resolve("@electric-sql/pglite-socket"),
    };
  } catch (cause) {
    const message = hasPgliteData(home)
      ? `The data in ${home} needs PGlite, which is not installed. Run "npm install --include=optional".`
      : "No Postgres was found. Install Postgres or micromamba, or set DATABASE_URL.";
    throw new ButlerError("postgres_missing", message, { cause });
  }
}
