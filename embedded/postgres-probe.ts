import { Client } from "pg";
import { hasCode } from "./errors";

const PROBE_TIMEOUT_MS = 5_000;
const WRONG_PASSWORD = "28P01";
const UNKNOWN_DATABASE = "3D000";

/** False while the server is starting. Throws for a refusal that waiting won't cure. */
export async function answersQueries(url: string): Promise<boolean> {
  const client = new Client({
    connectionString: url,
    ssl: false,
    connectionTimeoutMillis: PROBE_TIMEOUT_MS,
    query_timeout: PROBE_TIMEOUT_MS,
  });
  // The same error also rejects the call below.
  client.on("error", () => undefined);
  try {
    await client.connect();
    await client.query("select 1");
    return true;
  } catch (error) {
    if (hasCode(error, WRONG_PASSWORD, UNKNOWN_DATABASE)) throw error;
    return false;
  } finally {
    await client.end();
  }
}
