import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { deleteFile, findContent, findFile, insertFile, listFiles } from "../../db/queries/files";
import { extensionOf, file, fileName, MEDIA_TYPES, PDF } from "../../domain/contracts/files";
import { id } from "../../domain/contracts/tasks";
import { ButlerError } from "../../domain/errors";
import { preview } from "../../domain/text";
import type { ApiDeps } from "../deps";
import { withId } from "../http/problems";
import { check, pageOf, pageQuery, type Route, route } from "../http/route";
import { readUpload } from "../http/upload";
import { createPdfReader } from "./pdf-text";

/** The name decides, as clients declare whatever they like: Windows calls a CSV file an Excel sheet. */
function getMediaType(name: string, declared = ""): string {
  const extension = extensionOf(name);
  const type = extension
    ? MEDIA_TYPES.get(extension)
    : [...MEDIA_TYPES.values()].find((each) => declared.startsWith(each));
  if (type) return type;
  throw new ButlerError(
    "unsupported_file_type",
    `The type of ${preview(name)} is not supported. Send text (.txt), Markdown (.md), CSV (.csv) or PDF (.pdf).`,
  );
}

/** UTF-16 text can be valid UTF-8 too. Its NUL bytes give it away. */
function requireText(content: Buffer): void {
  if (!isUtf8(content) || content.includes(0))
    throw new ButlerError(
      "unsupported_encoding",
      'The file is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8") and send it again.',
    );
}

export function fileRoutes({ db }: ApiDeps): Route[] {
  const readPdf = createPdfReader();
  return [
    route("POST /files", "Upload a text, Markdown, CSV or PDF file", {
      takesFile: true,
      query: z.strictObject({ name: fileName.optional().describe("Required unless the body is a form.") }),
      statuses: [201],
      returns: file,
      handle: async ({ user, query, response, signal }) => {
        const { content, ...upload } = await readUpload(response.req);
        const { name } = check(z.object({ name: fileName }), { name: query.name ?? upload.name });
        const mediaType = getMediaType(name, upload.declaredType);
        if (mediaType !== PDF) requireText(content);
        const extracted = mediaType === PDF ? Buffer.from(await readPdf(content, signal)) : undefined;
        const given = { userId: user.id, name, mediaType, content, extracted };
        const stored = await insertFile(db, given, "upload");
        response.location(`/files/${stored.id}`);
        return stored;
      },
    }),
    route("GET /files", "List files, newest first", {
      query: pageQuery(100, 200).extend({ sessionId: id.optional() }),
      returns: pageOf(file),
      handle: ({ user, query }) => listFiles(db, user.id, query),
    }),
    route("GET /files/:id", "Read a file's details", {
      returns: file,
      handle: ({ user, params }) => withId("file", params.id, (fileId) => findFile(db, user.id, fileId)),
    }),
    route("GET /files/:id/content", "Download a file", {
      contentType: "*/*",
      returns: z.string().meta({ format: "binary" }),
      handle: async ({ user, params, response }) => {
        const stored = await withId("file", params.id, (fileId) => findContent(db, user.id, fileId));
        // An agent may have written a web page, which must never run on this origin.
        response.attachment(stored.name).type(stored.mediaType).set("x-content-type-options", "nosniff");
        response.send(stored.content);
      },
    }),
    route("DELETE /files/:id", "Delete a file", {
      handle: ({ user, params }) => withId("file", params.id, (fileId) => deleteFile(db, user.id, fileId)),
    }),
  ];
}
