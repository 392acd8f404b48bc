-- Loads darktable's core library into this interpreter, and applies each line of standard input to it.
-- A line holds an action, the path of a photo and an argument, separated by tabs.

local darktable = require("darktable")("--configdir", ".", "--cachedir", ".", "--disable-opencl")

local images = {}
local actions = {}

function actions.import(path)
  images[path] = darktable.database.import(path)
end

function actions.rate(path, rating)
  images[path].rating = tonumber(rating)
end

function actions.attach(path, tag)
  images[path]:attach_tag(darktable.tags.create(tag))
end

function actions.detach(path, tag)
  images[path]:detach_tag(assert(darktable.tags.find(tag), "darktable has no tag " .. tag))
end

function actions.duplicate(path, rating)
  images[path]:duplicate().rating = tonumber(rating)
end

-- The first rendering of a photo applies its presets and imports Lightroom's develop settings.
function actions.develop(path)
  local format = darktable.new_format("jpeg")
  format.max_width = 32
  format.max_height = 32
  format:write_image(images[path], "rendering.jpg")
end

local request_count = 0
for line in io.lines() do
  local action, path, argument = line:match("^(.-)\t(.-)\t(.*)$")
  actions[action](path, argument)
  request_count = request_count + 1
  io.stderr:write(("request %d completed\n"):format(request_count))
end
