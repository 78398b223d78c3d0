-- Types into the file that Neovim has opened, and waits for what a user should then see.

local function expect(what, wanted, look)
  local seen
  local function is_seen()
    seen = look()
    return vim.deep_equal(seen, wanted)
  end
  assert(vim.wait(30000, is_seen, 20), ("%s: saw %s"):format(what, vim.inspect(seen)))
  io.stdout:write(what, "\n")
end

local function type_keys(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "tx", false)
end

local function underlined()
  return vim.tbl_map(function(x)
    return vim.api.nvim_buf_get_text(0, x.lnum, x.col, x.end_lnum, x.end_col, {})[1]
  end, vim.diagnostic.get(0))
end

-- Each hint that is drawn, after the text before it on its line.
local function hints()
  vim.cmd("redraw!")
  local namespace = vim.api.nvim_get_namespaces()["nvim.lsp.inlayhint"]
  return vim.tbl_map(function(mark)
    local _, row, column, details = unpack(mark)
    return vim.trim(vim.fn.getline(row + 1):sub(1, column)) .. details.virt_text[1][1]
  end, vim.api.nvim_buf_get_extmarks(0, namespace, 0, { vim.fn.line("$") - 1, -1 }, { details = true }))
end

local function hover_on(pattern)
  vim.fn.search(pattern, "w")
  type_keys("K")
  return function()
    local window = vim.b.lsp_floating_preview
    local lines = window and vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)
    return lines and table.concat(lines, " "):match("%w+%b[]")
  end
end

local function run()
  local mean = "tag, mean: Floating[d]"
  expect("a hint", { mean }, hints)
  expect("no error", {}, underlined)

  type_keys("/axis=0<CR>f0r1")
  mean = "tag, mean: Floating[n]"
  expect("an unsaved bug", { "x - mean" }, underlined)
  expect("its hint", { mean }, hints)

  type_keys("oy = x.T<CR>z = np.stack([y,<Esc>")
  expect("hints beside an open bracket", { mean, "y: Floating[d, n]" }, hints)
  expect("the bug below it", { "x - mean" }, underlined)
  expect("a hover below it", "Floating[n]", hover_on([[- \zsmean]]))

  type_keys("kccmean = mean.<Esc>")
  expect("no error after a half-typed assignment", {}, underlined)
  type_keys("Areshape(1, -1, 1)<Esc>")
  expect("the finished line", { mean, "y: Floating[d, n]", "mean: Floating[1, n, 1]" }, hints)

  type_keys("ggdGifrom library import table<CR>rows = table<Esc>")
  for size = 1, 2 do
    vim.fn.writefile({ "import numpy", ("table = numpy.ones(%d)"):format(size) }, "library.py")
    expect("a change on the disk", { ("rows: Float64[%d]"):format(size) }, hints)
  end
end

vim.schedule(function()
  local passed, reason = pcall(run)
  io.stderr:write(passed and "" or reason)
  vim.cmd(passed and "qall!" or "cquit!")
end)
