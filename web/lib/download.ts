import { client } from "./api";

/** A browser may read the address some time after the click. */
const KEEP_FILE_MS = 60_000;

/** Through the client, as a plain link could not carry the API key. Whatever it holds, it is saved and never shown. */
export async function download({ path, name }: { path: string; name: string }): Promise<void> {
  const content = await (await client.fetch(path)).arrayBuffer();
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
}
