/** `assistants/*.md` beside butler.toml: front matter, then the prompt. */
import { readdir, readFile, stat } from "node:fs/promises";
import path from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { type Assistant, ASSISTANT_DEFAULTS, BUTLER } from "../domain/agent/assistants";
import { assistantChange, assistantName } from "../domain/contracts/assistants";
import { ButlerError, messageOf } from "../domain/errors";
import { modelSettings } from "../domain/models/model-settings";
import { decodeText, lookalikeHint } from "../domain/text-file";
import { describeFields, fieldErrors } from "../domain/validation";

const frontMatter = assistantChange.required({ description: true, prompt: true }).extend({
  name: assistantName.refine((name) => name !== BUTLER.name, "the Butler can't be replaced"),
  settings: modelSettings.optional(),
  tools: z.preprocess(
    (tools) => (typeof tools === "string" ? tools.split(/[\s,]+/).filter(Boolean) : tools),
    assistantChange.shape.tools,
  ),
});

const PARTS = /^\s*---[ \t]*\n([^]*?\n)?---[ \t]*(?:\n|$)([^]*)$/;

export function parseAssistantFile(file: string, bytes: Uint8Array): Assistant {
  let hint = "";
  try {
    const [, head = "", body] = PARTS.exec(decodeText(bytes)) ?? [];
    // Any character may stand in a value, so only keys and their colons are looked at.
    hint = lookalikeHint(head.replace(/: .*/g, ""));
    if (body === undefined) throw new Error("it must start with front matter between two lines of ---");
    // The line break keeps YAML's line numbers those of the file.
    const fields = z
      .record(z.string(), z.unknown(), "its front matter must be lines of `key: value`")
      .parse(parse(`\n${head}`) ?? {});
    if ("prompt" in fields) throw new Error("prompt: goes below the front matter");
    const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
    const name = path.parse(file).name.toLowerCase().replaceAll(" ", "-");
    const whole = { name, ...given, prompt: body.trim() };
    const { data: defined, error } = frontMatter.safeParse(whole);
    if (error) throw new Error(describeFields(fieldErrors(error, whole)));
    if (defined.tier && defined.model) throw new Error("model: give either tier or model");
    return { ...ASSISTANT_DEFAULTS, ...defined, source: "file" };
  } catch (error) {
    const why =
      error instanceof z.ZodError
        ? describeFields(fieldErrors(error))
        : messageOf(error).split("\n")[0]?.replace(/:$/, "");
    throw new ButlerError("invalid_settings", `Can't use ${file}: ${why}${hint}`, { cause: error });
  }
}

export async function listAssistantFiles(folder: string): Promise<{ file: string; version: string }[]> {
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? [] : Promise.reject(error),
  );
  const files = names
    .filter((name) => /^(?!\.|readme\.md$).*\.md$/i.test(name))
    .map((name) => path.join(folder, name));
  return Promise.all(
    files.toSorted().map(async (file) => ({
      file,
      version: await stat(file).then(({ ctimeMs, size }) => `${ctimeMs} ${size}`),
    })),
  );
}

export async function readAssistantFiles(files: string[]): Promise<Assistant[]> {
  const assistants = await Promise.all(
    files.map(async (file) => parseAssistantFile(file, await readFile(file))),
  );
  for (const [index, { name }] of assistants.entries()) {
    const first = assistants.findIndex((other) => other.name === name);
    if (first < index)
      throw new ButlerError(
        "invalid_settings",
        `${files[first]} and ${files[index]} both define the assistant ${name}.`,
      );
  }
  return assistants;
}
