import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { findText, writePrivate } from "./files";
import { LOOPBACK } from "./ports";
import { clearCrashRemains, clusterName } from "./postgres-remains";
import { findPostgresUser, giveTo, type User } from "./postgres-user";
import { run, serverEnv, type Command } from "./programs";

/** The home's `postgres/` folder, and the means to run programs on the cluster in it. */
export interface Cluster {
  folder: string;
  dataDir: string;
  /** The open folder; whoever opened the cluster closes it. */
  handle: fs.promises.FileHandle;
  binDir: string;
  user: User;
}

export const ROLE = "butler";
export const DATABASE = "butler";
const DATA = "data";
const DRAFT_PREFIX = "draft-";

export function findClusterMajor(home: string): number | undefined {
  const dataDir = path.join(home, "postgres", DATA);
  if (!fs.existsSync(dataDir)) return undefined;
  const major = Number(findText(path.join(dataDir, "PG_VERSION")));
  if (!major) throw new Error(`${dataDir} has no valid PG_VERSION. Restore it, or move the folder away.`);
  return major;
}

export async function openCluster(home: string, binDir: string): Promise<Cluster> {
  const folder = path.join(home, "postgres");
  fs.mkdirSync(folder, { recursive: true });
  fs.chmodSync(folder, 0o711);
  const dataDir = path.join(folder, DATA);
  const user = await findPostgresUser(dataDir);
  return { folder, dataDir, binDir, user, handle: await fs.promises.open(folder) };
}

/** The cluster is built in a draft folder and then renamed, so an interrupted first start leaves no broken one. */
export async function createCluster(cluster: Cluster): Promise<void> {
  const { folder } = cluster;
  for (const old of fs.readdirSync(folder).filter((name) => name.startsWith(DRAFT_PREFIX))) {
    fs.rmSync(path.join(folder, old), { recursive: true, force: true, maxRetries: 10 });
  }
  fs.rmSync(passwordFile(cluster), { force: true });
  const draftDir = fs.mkdtempSync(path.join(folder, DRAFT_PREFIX));
  const draft = path.basename(draftDir);
  giveTo(cluster.user, draftDir);

  const locale = ["--encoding=UTF8", "--locale=C", `--lc-ctype=${await characterLocale()}`];
  const args = [...dataArgs(cluster, draft), `--username=${ROLE}`, "--auth=reject", ...locale];
  await run(commandFor(cluster, "initdb", args));
  const access = `host all all ${LOOPBACK}/32 scram-sha-256\n`;
  fs.writeFileSync(path.join(draftDir, "pg_hba.conf"), access, { flush: true });
  await runOffline(cluster, draft, `create database ${DATABASE}`);
  fs.renameSync(draftDir, cluster.dataDir);
}

/** Sets a new password if there is none on file. The server must be down. */
export async function ensurePassword(cluster: Cluster): Promise<string> {
  const known = findText(passwordFile(cluster))?.trim();
  if (known) return known;
  const password = randomBytes(24).toString("hex");
  await runOffline(cluster, DATA, `alter role ${ROLE} password '${password}'`);
  writePrivate(passwordFile(cluster), `${password}\n`);
  return password;
}

/** Clears what a crash has left, and returns the command that serves the cluster. */
export async function serverCommand(cluster: Cluster, port: number): Promise<Command> {
  const settings = [
    `listen_addresses=${LOOPBACK}`,
    `port=${port}`,
    // A socket's path may be only about 100 bytes long, and a home's may be longer.
    "unix_socket_directories=",
    "max_connections=200",
    "timezone=UTC",
    `cluster_name=${clusterName(cluster.dataDir)}`,
  ];
  const args = [...dataArgs(cluster, DATA), ...settings.flatMap((setting) => ["-c", setting])];
  return commandFor(cluster, "postgres", args, await clearCrashRemains(cluster.dataDir));
}

function commandFor({ binDir, user, handle }: Cluster, program: string, args: string[], env = {}): Command {
  return { file: path.join(binDir, program), args, cwd: "/", env: serverEnv(env), user, fd: handle.fd };
}

/**
 * The unprivileged user may have no way to a home under /root. It gets our open folder as
 * descriptor 3 and goes in through that, so no folder on the way has to be opened up.
 */
function dataArgs({ folder, user }: Cluster, name: string): string[] {
  return ["-D", path.join(user && process.platform === "linux" ? "/proc/self/fd/3" : folder, name)];
}

async function runOffline(cluster: Cluster, name: string, sql: string): Promise<void> {
  const env = await clearCrashRemains(path.join(cluster.folder, name));
  const args = ["--single", ...dataArgs(cluster, name), "-c", "exit_on_error=on", "postgres"];
  await run(commandFor(cluster, "postgres", args, env), `${sql}\n`);
}

function passwordFile({ folder }: Cluster): string {
  return path.join(folder, "password");
}

/** In the plain C locale, lower() and ILIKE know only ASCII letters. */
async function characterLocale(): Promise<string> {
  const locales = await run({ file: "/usr/bin/locale", args: ["-a"] }).catch(() => "");
  return /^C\.utf-?8$/im.test(locales) ? "C.UTF-8" : "C";
}
