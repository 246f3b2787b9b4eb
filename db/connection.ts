/**
 * DATABASE_URL as libpq reads it. The driver's own `uselibpqcompat` falls short: its `prefer` fails on a server with
 * no TLS, its `allow` demands a trusted certificate, and it ignores PGSSLMODE and PGSSLROOTCERT.
 */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import type { ConnectionOptions } from "node:tls";
import { Client, type ClientConfig } from "pg";
import { messageOf } from "../domain/errors";
import { canPass } from "./errors";

export const CONNECT_TIMEOUT_MS = 5000;

const TLS_PARAMETER = /^(ssl|sslmode|sslrootcert|sslcert|sslkey|uselibpqcompat)=/;
/** The driver's own `ssl` parameter. */
const MODE_OF_SSL: Record<string, string> = { 0: "disable", false: "disable", "no-verify": "no-verify" };
/** Whether to use TLS, in the order of trying. The other modes always do. */
const TRIES: Record<string, boolean[]> = { disable: [false], allow: [false, true], prefer: [true, false] };

interface Target {
  /** With no parameter of TLS left, as the driver would let those overrule its `ssl` option. */
  connectionString: string;
  query: URLSearchParams;
  mode: string;
  /** With none, a mode that verifies trusts the system's authorities, and only for the host's own name. */
  rootCert?: string;
  cert?: string;
  key?: string;
}

function readUrl(url: string): Target {
  const [base, search = ""] = url.split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  const file = (name: string, usual: string): string | undefined =>
    query.get(name) ||
    [process.env[`PG${name.toUpperCase()}`] || path.join(homedir(), ".postgresql", usual)].find(
      (each) => each === "system" || existsSync(each),
    );
  const ssl = query.get("ssl") || (query.get("sslnegotiation") === "direct" && "true");
  // A URL that names a certificate never falls back to plain text by default.
  const namesFile = ["sslrootcert", "sslcert", "sslkey"].some((name) => query.get(name));
  const mode =
    query.get("sslmode") ||
    (ssl && (MODE_OF_SSL[ssl] ?? "verify-full")) ||
    process.env.PGSSLMODE ||
    (namesFile ? "require" : "prefer");
  const rootCert = file("sslrootcert", "root.crt");
  const others = search.split("&").filter((pair) => !TLS_PARAMETER.test(pair));
  return {
    connectionString: `${base}?${others.join("&")}`,
    query,
    mode: rootCert === "system" && mode !== "disable" ? "verify-full" : mode,
    rootCert: rootCert === "system" || mode === "no-verify" ? undefined : rootCert,
    cert: file("sslcert", "postgresql.crt"),
    key: file("sslkey", "postgresql.key"),
  };
}

const mustVerify = (mode: string): boolean => !/^(disable|allow|prefer|require|no-verify)$/.test(mode);

function tlsOptions({ mode, rootCert, cert, key }: Target): ConnectionOptions {
  const read = (file?: string): Buffer | undefined => (file ? readFileSync(file) : undefined);
  const acceptsAnyName = rootCert && (mode === "verify-ca" || !mustVerify(mode));
  return {
    ca: read(rootCert),
    cert: read(cert),
    key: read(key),
    rejectUnauthorized: Boolean(rootCert) || mustVerify(mode),
    ...(acceptsAnyName && { checkServerIdentity: () => undefined }),
  };
}

export function listTlsTries(url: string): boolean[] {
  const { connectionString, mode } = readUrl(url);
  const isSocket = new Client({ connectionString, ssl: true }).host.startsWith("/");
  return isSocket ? [false] : (TRIES[mode] ?? [true]);
}

/** Made anew for each connection, so that a renewed certificate is picked up. */
export function clientConfig(url: string, useTls: boolean): ClientConfig {
  const target = readUrl(url);
  return {
    connectionString: target.connectionString,
    ssl: useTls && tlsOptions(target),
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
  };
}

/** A connection outside the pool. If it is lost, it emits `end`. */
export async function connectAlone(url: string, options?: ClientConfig): Promise<Client> {
  const refusals = new Set<string>();
  for (const useTls of listTlsTries(url)) {
    const client = new Client({ ...clientConfig(url, useTls), ...options }).on("error", () => {});
    try {
      await client.connect();
      return client;
    } catch (error) {
      void client.end();
      if (canPass(error)) throw error;
      refusals.add(messageOf(error));
    }
  }
  throw new Error([...refusals].join("; "));
}

/** The connection for Postgres's own programs, as variables: any user of the host can read a command line. */
export function libpqEnvironment(url: string): NodeJS.ProcessEnv {
  const { connectionString, query, mode, rootCert, cert, key } = readUrl(url);
  const { host, port, user, password, database } = new Client({ connectionString, ssl: true });
  // The driver's own spellings say nothing of where libpq would find an authority, so they only ask for TLS.
  const isDriversOwn =
    mode === "no-verify" || (mustVerify(mode) && query.has("ssl") && !query.has("sslmode"));
  const trustsSystem = mustVerify(mode) && !rootCert && !isDriversOwn;
  return {
    PGHOST: host,
    PGPORT: String(port),
    PGUSER: user,
    PGPASSWORD: password ?? undefined,
    PGPASSFILE: process.env.PGPASSFILE,
    PGDATABASE: database,
    PGOPTIONS: query.get("options") ?? process.env.PGOPTIONS,
    PGSSLMODE: isDriversOwn ? "require" : trustsSystem ? "verify-full" : mode,
    PGSSLCERT: cert,
    PGSSLKEY: key,
    PGSSLROOTCERT: trustsSystem ? "system" : rootCert,
    PGCONNECT_TIMEOUT: "10",
  };
}
