import { Client, Connection, isGrpcServiceError } from "@temporalio/client";
import { type ClientConfigProfile, loadClientConfigProfile, toClientOptions } from "@temporalio/envconfig";
import { isThisHost } from "../domain/addresses";
import { SEARCH_ATTRIBUTES } from "../domain/contracts/workflow";
import { ButlerError, messageOf } from "../domain/errors";
import type { Environment } from "../domain/settings";
import type { TemporalTarget } from "../workers/services";

function readProfile(env: Environment): ClientConfigProfile {
  // As in the settings: a secret often comes with its file's last newline, and a blank variable is not set.
  const set = Object.entries(env).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : []));
  const profile = loadClientConfigProfile({
    overrideEnvVars: Object.fromEntries(set) as Record<string, string>,
  });
  // The SDK would drop half a pair without a word.
  if (Boolean(profile.tls?.clientCert) !== Boolean(profile.tls?.clientKey))
    throw new Error(
      "set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or their _DATA.",
    );
  return profile;
}

/** Reads Temporal's standard variables: address, namespace, API key and TLS. */
export function targetFromEnvironment(env: Environment): TemporalTarget {
  try {
    const { connectionOptions, namespace = "default" } = toClientOptions(readProfile(env));
    return { namespace, connection: connectionOptions as TemporalTarget["connection"] };
  } catch (cause) {
    throw new ButlerError("invalid_settings", `Wrong setting for Temporal: ${messageOf(cause)}`, { cause });
  }
}

/** The SDK's own messages say only that a call failed. The server's or the socket's words are at the bottom. */
const rootOf = (error: unknown): unknown =>
  error instanceof Error && error.cause ? rootOf(error.cause) : error;

export async function connectClient({ namespace, connection }: TemporalTarget): Promise<Client> {
  try {
    const channelArgs = {
      // gRPC would otherwise wait up to two minutes before it tries a server that has come back.
      "grpc.max_reconnect_backoff_ms": 1000,
      "grpc.initial_reconnect_backoff_ms": 250,
      // It reads `https_proxy` by itself, and makes no exception for loopback.
      "grpc.enable_http_proxy": isThisHost(connection.address ?? "localhost") ? 0 : 1,
    };
    return new Client({ namespace, connection: await Connection.connect({ ...connection, channelArgs }) });
  } catch (error) {
    throw new ButlerError(
      "temporal_unavailable",
      `Temporal can't be reached at ${connection.address}: ${messageOf(rootOf(error))}`,
      { cause: error },
    );
  }
}

const KEYWORD = 2;
const INVALID_ARGUMENT = 3;
const ALREADY_EXISTS = 6;

function statusOf(error: unknown): number | undefined {
  const root = rootOf(error);
  return isGrpcServiceError(root) ? root.code : undefined;
}

/** A workflow with an unregistered attribute can't start. Temporal Cloud does not let clients register them. */
export async function registerSearchAttributes(client: Client): Promise<void> {
  const { namespace } = client.options;
  const isKnown = (name: string): Promise<boolean> =>
    client.workflow.count(`${name} = 'none'`).then(
      () => true,
      (cause: unknown) => {
        if (statusOf(cause) === INVALID_ARGUMENT) return false;
        const message = `The Temporal namespace "${namespace}" can't be used: ${messageOf(rootOf(cause))}`;
        throw new ButlerError("temporal_setup", message, { cause });
      },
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
    // Another server that started at the same moment was faster.
    if (statusOf(error) === ALREADY_EXISTS) return;
    throw new ButlerError(
      "temporal_setup",
      `Add the Keyword search attributes ${missing.join(", ")} to the Temporal namespace "${namespace}". Butler could not: ${messageOf(error)}`,
      { cause: error },
    );
  }
}
