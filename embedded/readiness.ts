/** Whether an embedded server that is starting can be used yet. */
import { Connection } from "@temporalio/client";
import { Client } from "pg";
import { hasSystemCode } from "./errors";
import { isListening, LOOPBACK } from "./ports";

const PROBE_TIMEOUT_MS = 5_000;
const WRONG_PASSWORD = "28P01";
const UNKNOWN_DATABASE = "3D000";
const namespace = "default";
const KEYWORD = 2; // temporal.api.enums.v1.IndexedValueType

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
    if (hasSystemCode(error, WRONG_PASSWORD, UNKNOWN_DATABASE)) throw error;
    return false;
  } finally {
    await client.end();
  }
}

/**
 * Registers the attributes that are missing, as `--search-attribute` works only on a new database.
 * True once the server answers a query on all of them.
 */
export async function ensureSearchAttributes(port: number, names: string[]): Promise<boolean> {
  if (!(await isListening(port))) return false;
  // Without the default interceptors, which would retry for a long time.
  const connection = Connection.lazy({
    address: `${LOOPBACK}:${port}`,
    interceptors: [],
    channelArgs: { "grpc.enable_http_proxy": 0 },
  });
  const { operatorService, workflowService } = connection;
  try {
    await connection.withDeadline(Date.now() + PROBE_TIMEOUT_MS, async () => {
      const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
      for (const name of names.filter((wanted) => !(wanted in customAttributes))) {
        await operatorService.addSearchAttributes({ namespace, searchAttributes: { [name]: KEYWORD } });
      }
      const query = ["WorkflowId", ...names].map((name) => `\`${name}\` = 'none'`).join(" and ");
      await workflowService.countWorkflowExecutions({ namespace, query });
    });
    return true;
  } catch {
    return false;
  } finally {
    await connection.close();
  }
}
