// Activates an extension beside a Python extension that fails, and prints what it does.

const Module = require("module");

const log = (...words) => console.log(words.join(" "));
const vscode = {
  commands: { registerCommand: (name) => log("command", name) },
  extensions: { getExtension: () => ({ activate: () => Promise.reject(Error("no Python")) }) },
  window: {
    createOutputChannel: () => ({ warn: log }),
    showErrorMessage: log,
  },
  workspace: {
    workspaceFolders: [{ uri: { fsPath: "/project$&" } }],
    getConfiguration: () => ({ get: () => "${workspaceFolder}/python" }),
    onDidChangeConfiguration() {},
  },
};

class LanguageClient {
  constructor(name, { command }) {
    this.start = () => Promise.reject(Error(`spawn ${command} ENOENT`));
  }
}

const load = Module._load;
const fakes = { vscode, "vscode-languageclient/node": { LanguageClient } };
Module._load = (name, ...rest) => fakes[name] ?? load(name, ...rest);
require(process.argv[2]).activate({ subscriptions: [] });
