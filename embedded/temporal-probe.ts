import { Connection } from "@temporalio/client";
import { isListening, LOOPBACK } from "./ports";

const namespace = "default";
const KEYWORD = 2; // temporal.api.enums.v1.IndexedValueType
const PROBE_TIMEOUT_MS = 5_000;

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
