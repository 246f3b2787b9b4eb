import { z } from "zod";
import { findPage, listSessionFiles, writeSessionFile } from "../../db/queries/files";
import {
  decodePage,
  extensionOf,
  fileName,
  MAX_WRITTEN_BYTES,
  MEDIA_TYPES,
  PDF,
  renderFiles,
} from "../../domain/contracts/files";
import { builtIn, type Tool, ToolError } from "./tool";

const MAX_PAGE = 10_000;

export const FILE_TOOLS: Tool[] = [
  builtIn({
    name: "list_files",
    description: "Lists this session's files",
    input: z.object({}),
    run: async (_, { deps, agent }) =>
      renderFiles(await listSessionFiles(deps.db, agent.sessionId)) || "This session has no files.",
  }),
  builtIn({
    name: "read_file",
    description: "Reads a session file",
    input: z.object({ name: fileName, page: z.int().min(1).max(MAX_PAGE).default(1) }),
    async run({ name, page }, { deps, agent }) {
      const found = await findPage(deps.db, agent.sessionId, name, page);
      if (!found) throw new ToolError("This session has no file of that name. list_files names them all.");
      const { bytes, pages } = found;
      if (page > pages) throw new ToolError(`Its last page is ${pages}.`);
      return decodePage(bytes) + (pages > 1 ? `\n[page ${page} of ${pages}]` : "");
    },
  }),
  builtIn({
    name: "write_file",
    description: "Saves or replaces a text file",
    input: z.object({ name: fileName, content: z.string() }),
    refusals: ["too_many_files", "read_only"],
    async run({ name, content: text }, { deps, agent: { userId, sessionId } }) {
      const mediaType = MEDIA_TYPES.get(extensionOf(name)) ?? "text/plain";
      if (mediaType === PDF) throw new ToolError("Only text can be written. Use a name that ends in .md.");
      const content = Buffer.from(text);
      if (content.length > MAX_WRITTEN_BYTES) throw new ToolError("The content is over the limit of 1 MB.");
      await writeSessionFile(deps.db, sessionId, { userId, name, mediaType, content });
      return `Saved ${name} (${content.length} bytes).`;
    },
  }),
];
