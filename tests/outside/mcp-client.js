// Usage: node mcp-client.js < CALLS
//
// Starts forge-mcp under the official MCP client, which checks each message against the protocol's schema. Prints
// the server's name and tools, then the result of each call in a JSON array of {name, arguments}, one a line.

import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";

const calls = /** @type {{name: string, arguments: Record<string, unknown>}[]} */ (await json(process.stdin));
const client = new Client({ name: "forge-tests", version: "1" });
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command: "forge-mcp", env }));
try {
  const { tools } = await client.listTools();
  console.log(JSON.stringify({ server: client.getServerVersion()?.name, tools: tools.map((tool) => tool.name) }));
  for (const call of calls) {
    const schema = /** @type {object} */ (tools.find((tool) => tool.name === call.name)?.inputSchema);
    const fitsSchema = new AjvJsonSchemaValidator().getValidator(schema)(call.arguments).valid;
    console.log(JSON.stringify({ fitsSchema, ...(await client.callTool(call)) }));
  }
} finally {
  await client.close();
}
