import { ButlerClient } from "../client";
import { ButlerError } from "../domain/errors";
import { findServer } from "./find-server";

export function clientAt(url: string | undefined): ButlerClient {
  const apiKey = process.env.BUTLER_API_KEY?.trim();
  // The error of a bad header would show the key.
  if (apiKey && !/^[!-~]+$/.test(apiKey))
    throw new ButlerError(
      "invalid_settings",
      "Wrong setting. BUTLER_API_KEY: must be printable ASCII with no space",
    );
  return new ButlerClient({ url, apiKey });
}

export async function getServerUrl(signal: AbortSignal = new AbortController().signal): Promise<string> {
  const url = await findServer(signal);
  if (url) return url;
  throw new ButlerError(
    "no_server",
    "No Butler server is running here. Start one with `butler start`, or set BUTLER_URL to a remote one.",
  );
}

export const connect = async (): Promise<ButlerClient> => clientAt(await getServerUrl());

/** Leaves out the options that were not given. */
export function withQuery(path: string, query: Record<string, string | boolean | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return `${path}?${new URLSearchParams(given).toString()}`;
}
