import { Client, Connection, type ConnectionOptions } from "@temporalio/client";
import { loadClientConnectConfig } from "@temporalio/envconfig";
import { ButlerError, messageOf } from "../domain/errors";
import type { Environment } from "../domain/settings";
import { SEARCH_ATTRIBUTES } from "../domain/workflow";

export interface TemporalTarget {
  namespace: string;
  connection: Pick<ConnectionOptions, "address" | "tls"> & {
    apiKey?: string;
    metadata?: Record<string, string>;
  };
}

/** Reads Temporal's standard variables: address, namespace, API key and TLS. */
export function targetFromEnvironment(env: Environment): TemporalTarget {
  const set = Object.entries(env).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const { connectionOptions, namespace } = loadClientConnectConfig({
    overrideEnvVars: Object.fromEntries(set),
  });
  return { namespace: namespace ?? "default", connection: connectionOptions as TemporalTarget["connection"] };
}

export async function connectClient({ namespace, connection }: TemporalTarget): Promise<Client> {
  try {
    // gRPC would otherwise wait up to two minutes before it tries a server that has come back.
    const channelArgs = { "grpc.max_reconnect_backoff_ms": 1000, "grpc.initial_reconnect_backoff_ms": 250 };
    return new Client({ namespace, connection: await Connection.connect({ ...connection, channelArgs }) });
  } catch (error) {
    throw new ButlerError(
      "temporal_unavailable",
      `Temporal can't be reached at ${connection.address}: ${messageOf(error)}`,
      { cause: error },
    );
  }
}

const KEYWORD = 2;

/** A workflow with an unregistered attribute can't start. Temporal Cloud does not let clients register them. */
export async function registerSearchAttributes(client: Client): Promise<void> {
  const { namespace } = client.options;
  const isKnown = (name: string): Promise<boolean> =>
    client.workflow.count(`${name} = 'none'`).then(
      () => true,
      () => false,
    );
  const missing: string[] = [];
  for (const name of Object.values(SEARCH_ATTRIBUTES)) if (!(await isKnown(name))) missing.push(name);
  if (missing.length === 0) return;
  try {
    const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
    await (client.connection as Connection).operatorService.addSearchAttributes({
      namespace,
      searchAttributes,
    });
  } catch (error) {
    throw new ButlerError(
      "temporal_setup",
      `Add the Keyword search attributes ${missing.join(", ")} to the Temporal namespace "${namespace}". Butler could not: ${messageOf(error)}`,
      { cause: error },
    );
  }
}
