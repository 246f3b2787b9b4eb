/** Checks, before any request is served, what the operator has set up: keys, the forced model and assistant files. */
import path from "node:path";
import { replaceFileAssistants } from "../db/assistants";
import { listProviders } from "../db/providers";
import type { Secrets } from "../db/secrets";
import { ButlerError, messageOf } from "../domain/errors";
import { splitModel } from "../domain/routing";
import { listAssistantFiles, readAssistantFiles } from "./assistant-files";
import { openSecrets } from "./master-key";
import type { Services } from "./services";

export interface Team {
  secrets: Secrets;
  syncAssistants: () => Promise<void>;
}

export async function prepareTeam(
  services: Services,
  roles: { api: boolean; worker: boolean },
  forgetKeys?: boolean,
): Promise<Team> {
  const { db, settings, log } = services;
  const secrets = await openSecrets(db, settings, forgetKeys);
  if (roles.worker) await checkForcedModel(services);

  const folder = path.join(path.dirname(settings.env.BUTLER_CONFIG ?? "butler.toml"), "assistants");
  let synced: string | undefined;
  async function sync(): Promise<void> {
    const files = await listAssistantFiles(folder);
    const version = JSON.stringify(files);
    if (version === synced) return;
    await replaceFileAssistants(db, await readAssistantFiles(files.map(({ file }) => file)));
    synced = version;
  }
  if (roles.api) await sync();
  return {
    secrets,
    syncAssistants: () =>
      sync().catch((error: unknown) =>
        log.error({ error: messageOf(error) }, "The assistant files stay as they last were"),
      ),
  };
}

async function checkForcedModel({ db, settings }: Services): Promise<void> {
  const forced = settings.env.BUTLER_MODEL;
  const names = [...(await listProviders(db, settings)).map(({ name }) => name), "demo"];
  if (!forced || names.includes(splitModel(forced).provider)) return;
  throw new ButlerError(
    "invalid_settings",
    `Wrong setting. BUTLER_MODEL: its provider is not set up. These are: ${names.join(", ")}`,
  );
}
