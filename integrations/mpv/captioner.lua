-- Captions the playing file with captioner. docs/plug-ins.md says how to install and use it.

local utils = require "mp.utils"

local options = { key = "Ctrl+g", program = "captioner", args = "", format = "srt" }
require("mp.options").read_options(options, "captioner", function() end)

local POLL_S = 0.25
local MESSAGE_S = 8
local TASKS = {
    download = "Downloading a model", convert = "Preparing a model", read = "Reading the sound",
    vad = "Finding speech", screen = "Finding speech", transcribe = "Transcribing", align = "Timing the words",
    speakers = "Telling speakers apart", translate = "Translating", shots = "Finding shot changes",
}

local job -- The one that is running, if any.
local shift = 0 -- What this script has added to sub-delay for the playing file.
local overlay = mp.create_osd_overlay("ass-events")

local function say(text, level)
    mp.msg.log(level or "info", text)
    mp.osd_message("captioner: " .. text, MESSAGE_S)
end

local function read(path)
    local file = io.open(path, "rb")
    if not file then return nil end
    local content = file:read("*a")
    file:close()
    return content
end

local function file_name(path)
    return (select(2, utils.split_path(path)))
end

-- Spaces part the arguments, except inside quotes. A backslash is itself, as Windows's paths need.
local function split(text)
    local args, arg, quote = {}, nil, nil
    for char in (text .. " "):gmatch(".") do
        if char == quote then
            quote = nil
        elseif not quote and (char == '"' or char == "'") then
            quote, arg = char, arg or ""
        elseif not quote and char:match("[ \t]") then
            args[#args + 1], arg = arg, nil
        else
            arg = (arg or "") .. char
        end
    end
    return not quote and args or nil
end

-- captioner makes this folder, which Lua cannot.
local function cache_folder()
    local home = mp.command_native({ "expand-path", "~/" })
    local mac = utils.join_path(home, "Library/Caches")
    local root = os.getenv("XDG_CACHE_HOME") or ""
    if package.config:sub(1, 1) == "\\" then
        root = utils.join_path(home, "AppData/Local")
    elseif root == "" then
        root = utils.file_info(mac) and mac or utils.join_path(home, ".cache")
    end
    return utils.join_path(root, "captioner-mpv")
end

local function digest(text)
    local a, b = 0, 0
    for i = 1, #text do
        a, b = (a * 257 + text:byte(i)) % 2147483647, (b * 263 + text:byte(i)) % 2147483629
    end
    return ("%08x%08x"):format(a, b)
end

-- The path, if mpv's name stands for a plain file on this machine. It never begins with a dash.
local function local_file(name)
    if name:match("^file://") then
        name = name:sub(8):gsub("^/(%a:)", "%1"):gsub("%%(%x%x)", function(hex)
            return string.char(tonumber(hex, 16))
        end)
    end
    local path = utils.join_path(".", name)
    local info = name ~= "-" and utils.file_info(path)
    return info and info.is_file and path or nil
end

-- The playing file, the file of its sound, and the track's number there. mpv's own ids run on across files.
local function playing()
    local name, audio = mp.get_property("path"), mp.get_property_native("current-tracks/audio")
    if not name then return nil, "No file is playing." end
    local video, sound = local_file(name), local_file(audio and audio["external-filename"] or name)
    if not (video and sound) then
        return nil, "Only a file can be captioned, not a stream, URL or disc. Save it first."
    elseif mp.get_property("current-demuxer") == "timeline" then
        return nil, "This is put together from parts of files. Open one of those files."
    elseif not audio then
        return nil, "No sound track is playing."
    end
    local number = 0
    for _, track in ipairs(mp.get_property_native("track-list")) do
        local is_alike = track.type == "audio" and track["external-filename"] == audio["external-filename"]
        if is_alike and track.id <= audio.id then number = number + 1 end
    end
    return { video = video, sound = sound, track = number }
end

-- Saves film.srt, or else film.2.srt and so on. Gives nil where the folder cannot be written.
local function save_beside(video, content, format)
    local stem = video:gsub("([^/\\])%.[^./\\]*$", "%1")
    local path, count = stem .. "." .. format, 1
    while utils.file_info(path) do
        if read(path) == content then return path end
        count = count + 1
        path = ("%s.%d.%s"):format(stem, count, format)
    end
    local file = io.open(path, "ab") -- Unlike "wb", this cannot empty a file.
    if not file then return nil end
    local is_written = file:write(content)
    -- On Windows a plain Lua misspells names that are not ASCII, and mpv then finds no such file.
    if file:close() and is_written and utils.file_info(path) then return path end
    os.remove(path)
end

local function select_subtitles(path)
    -- An earlier run may have loaded a file of this name.
    for _, track in ipairs(mp.get_property_native("track-list")) do
        if track.title == "captioner" and file_name(track["external-filename"] or "") == file_name(path) then
            mp.commandv("sub-remove", track.id)
        end
    end
    if not mp.commandv("sub-add", path, "select", "captioner") then return false end
    mp.set_property_native("sub-visibility", true)
    -- captioner counts from the start of the file, and so does mpv unless it is told not to.
    local start = mp.get_property_native("rebase-start-time") and 0 or mp.get_property_number("demuxer-start-time", 0)
    if start ~= shift then
        mp.set_property_number("file-local-options/sub-delay", mp.get_property_number("sub-delay") + start - shift)
        shift = start
    end
    return true
end

local function deliver(done, log)
    local content = read(done.output)
    if content == "" or log:match(": no speech found;") then
        os.remove(done.output)
        return say("No speech was found.")
    end
    local saved = content and save_beside(done.video, content, done.format)
    if saved then os.remove(done.output) end
    if not select_subtitles(saved or done.output) then
        say("mpv cannot show " .. (saved or done.output) .. ". Set format to srt, vtt or ass.", "error")
    elseif saved then
        say("Saved " .. file_name(saved))
    else
        say("The file's folder cannot be written, so the subtitles are in " .. done.output)
    end
end

local function show_progress()
    local step = utils.parse_json((read(job.progress) or ""):sub(-2000):match("([^\n]*)\n$") or "null")
    local text = "Starting"
    if type(step) == "table" then
        text = (TASKS[step.task] or "Working") .. (step.percent and (": %d%%"):format(step.percent) or "")
    end
    overlay.data = "{\\an9\\fs34}captioner: " .. text
    overlay:update()
end

local function stop()
    job.timer:kill()
    overlay:remove()
    os.remove(job.progress)
    job = nil
end

local function cancel()
    if not job then return end
    mp.abort_async_command(job.process)
    stop()
    say("Cancelled.")
end

local function finish(done, result)
    if done ~= job then return end
    if result.killed_by_us then return cancel() end
    stop()
    local log = result.stderr or ""
    if result.error_string == "init" then
        say(('Cannot start "%s". Set program in script-opts/captioner.conf.'):format(options.program), "error")
    elseif result.status ~= 0 then
        mp.msg.verbose(log)
        local reason = ("\n" .. log):match(".*\nError: (.-)%s*$")
        say(reason or ("It stopped unexpectedly, with status %d."):format(result.status), "error")
    else
        for warning in log:gmatch("Warning: ([^\r\n]*)") do mp.msg.warn(warning) end
        deliver(done, log)
    end
end

local function start()
    local new, trouble = playing()
    if not new then return say(trouble, "error") end
    local extra = split(options.args)
    if not extra then return say("A quote is not closed in the args option.", "error") end

    -- The same job gets the same name, so that a cancelled one resumes from its checkpoint.
    local source = utils.join_path(mp.get_property("working-directory", ""), new.sound)
    local name = utils.join_path(cache_folder(), digest(("%s %d %s"):format(source, new.track, options.args)))
    new.format = options.format
    new.output, new.progress = name .. "." .. new.format, ("%s.%d.progress"):format(name, utils.getpid())
    local args = {
        mp.command_native({ "expand-path", options.program }), new.sound,
        "--audio-track", tostring(new.track), "--output", new.output, "--progress", new.progress,
    }
    for _, arg in ipairs(extra) do args[#args + 1] = arg end

    mp.osd_message("") -- What was said of the last job.
    job = new
    job.timer = mp.add_periodic_timer(POLL_S, show_progress)
    job.process = mp.command_native_async(
        { name = "subprocess", args = args, playback_only = true, capture_stdout = true, capture_stderr = true },
        function(_, result) finish(new, result or { error_string = "init" }) end
    )
    show_progress()
end

mp.add_key_binding(options.key, "toggle", function()
    if job then cancel() else start() end
end)
mp.register_event("end-file", function()
    shift = 0
    cancel()
end)
mp.register_event("shutdown", cancel)
