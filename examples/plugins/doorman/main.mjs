// Keeps adverts from the model, and masks mobile numbers in the bot's plain-text answers.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

/** @type {{ advert_words?: string[] }} */
const settings = JSON.parse(process.env.LIAO_SETTINGS ?? "{}");
const advertWords = settings.advert_words ?? ["加微信"];

/** @param {Record<string, unknown>} structuredContent */
const effects = (structuredContent) => ({ content: [], structuredContent });

/** @param {string} text */
const say = (text) => ({ content: [{ type: /** @type {const} */ ("text"), text }] });

/**
 * Reads or writes a value in the plugin's key-value store, through liao's API.
 * @param {string} key
 * @param {unknown} [value]
 */
function stored(key, value) {
  return fetch(`${process.env.LIAO_API_URL}/plugins/doorman/kv/${key}`, {
    method: value === undefined ? "GET" : "PUT",
    headers: { authorization: `Bearer ${process.env.LIAO_API_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify(value),
  });
}

// A schema names only the part of the view that a tool needs.
const withMessage = z.object({ message: z.object({ text: z.string(), chat: z.object({ key: z.string() }) }) });

serveStdio(() => {
  const server = new McpServer({ name: "doorman", version: "0.1.0" });

  server.registerTool("screen", { inputSchema: withMessage }, async ({ message }) => {
    const consume = advertWords.some((word) => message.text.includes(word));
    if (consume) await stored(message.chat.key, message.text);
    return effects({ consume });
  });

  server.registerTool("mask", { inputSchema: z.object({ answer: z.string().nullable() }) }, ({ answer }) =>
    effects(answer === null ? {} : { answer: answer.replace(/(?<!\d)(1[3-9]\d)\d{4}(\d{4})(?!\d)/g, "$1····$2") }),
  );

  server.registerTool("adverts", { inputSchema: withMessage }, async ({ message }) => {
    const response = await stored(message.chat.key);
    return say(response.ok ? `Last advert: ${await response.json()}` : "No adverts so far.");
  });

  server.registerTool("advert_words", { description: "List the words that mark an advert here." }, () =>
    say(advertWords.join(", ")),
  );

  return server;
});
