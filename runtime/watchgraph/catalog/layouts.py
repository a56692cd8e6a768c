"""How recorders name their files, where the general rule would not do. A new recorder is a new row."""

from typing import NamedTuple


class Layout(NamedTuple):
    recorder: str
    form: str
    """A regular expression for the end of the path, without its suffix, in which `%Y %y %m %d %H %M %S %f %s`
    stand for parts of the time. Of all that it matches, only `<camera>` goes into the camera's name. With no
    time in it, the row says that the numbers in such a path are none."""
    example: str
    """Of the camera `door`, if the form has one, at 22:04:05 on 25 January 2027, or in that minute."""
    in_utc: bool = False
    """Its times are UTC, though the names do not say so."""


HOUR_FOLDERS = "hour folders"
LAYOUTS = (
    Layout(
        "Axis",
        r"\d{8}/\d\d/\d{8}_\d{6}_\w{4}_<camera>/\d{8}_\d\d/%Y%m%d_%H%M%S_\w{4}",
        "20270125/21/20270125_215900_1A2B_door/20270125_22/20270125_220405_C3D4",
    ),
    Layout("Blink", r"(\d\d-\d\d/)?%y-%m-%d/%H-%M-%S_<camera>_\d{3}", "27-01/27-01-25/22-04-05_door_001"),
    Layout("Blue Iris", r"<camera>\.%Y%m%d_%H%M%S_\d+(?P<z>Z)", "door.20270125_220405_1Z"),
    Layout(
        "CamHi",
        r"(\d{8}/record\d*/)?[AP]%y%m%d_%H%M%S_\d{6}",
        "20270125/record000/A270125_220405_220420",
    ),
    Layout("CamHi", r"(\d{8}/images\d*/)?[AP]%y%m%d%H%M%S\d\d", "20270125/images000/A27012522040510"),
    Layout(
        "Dahua",
        r"%Y-%m-%d/(<camera>/)?(dav|jpg)/%H/%M/%S(\[[^/]*\])+",
        "2027-01-25/door/jpg/22/04/05[M][0@0][0]",
    ),
    Layout(
        "Dahua",
        r"%Y-%m-%d/(<camera>/)?(dav|mp4)/\d\d/%H\.%M\.%S-[\d.]{8}(\[[^/]*\])+",
        "2027-01-25/door/dav/22/22.04.05-22.09.00[M][0@0][0]",
    ),
    Layout("Foscam", r"(\w\w)?(alarm|schedule)_%Y%m%d[-_]%H%M%S", "MDalarm_20270125_220405"),
    Layout("Frigate", r"%Y-%m-%d/%H/<camera>/%M\.%S", "2027-01-25/22/door/04.05", in_utc=True),
    Layout("Frigate before 0.12", r"%Y-%m/%d/%H/<camera>/%M\.%S", "2027-01/25/22/door/04.05"),
    Layout(
        "Frigate clips", r"(clips/)?<camera>-%s\.%f-[a-z\d]{6}(-clean)?", "clips/door-1800914645.0-0kqwzt"
    ),
    Layout("GoPro", r"(G[HXLP]\d{6}|GOPR\d{4})", "2027-01-25/GH010123"),
    Layout("Novatek dash cameras", r"%Y_%m%d_%H%M%S_\d+P?(?P<camera>[FRI])?", "2027_0125_220405_001"),
    Layout("Pixel phones", r"PXL_%Y%m%d_%H%M%S%f(\.\w+)?", "PXL_20270125_220405000", in_utc=True),
    Layout(
        "Reolink",
        r"(?P<camera>Rec[MS]\w\w)_(DST)?%Y%m%d_%H%M%S_\d{6}(_[\da-f]+)+",
        "RecM02_DST20270125_220405_220430_0_6D28808_1A468",
    ),
    Layout(
        "Synology",
        r"(\d{8}[AP]M/)?<camera>-?%Y%m%d-%H%M%S-(\d{10}|\d{13})(-\d+)?",
        "20270125PM/door20270125-220405-1800914645",
    ),
    Layout("Tapo", r"%Y%m%d_%H%M%S_tp\d+", "20270125_220405_tp00012"),
    Layout(
        "UniFi Protect backup",
        r"%Y-%m-%dT%H-%M-%S (motion|ring|sensor\w+|smart\w+)( \([^/]*\))?",
        "2027-01-25/2027-01-25T22-04-05 smartDetectZone (person vehicle)",
    ),
    Layout("Xiaomi", r"%Y%m%d%H/%MM%SS_\d{10}", "2027012522/04M05S_1800914645"),
    Layout("Yi", r"%YY%mM%dD%HH/(E\d)?%MM%SS\d*", "2027Y01M25D22H/E104M05S60"),
    Layout("ZoneMinder", r"\d{4}-\d\d-\d\d/(?P<event>\d+)/(?P=event)-video", "2027-01-25/2204/2204-video"),
    Layout("ZoneMinder", r"%y/%m/%d/%H/%M/%S/\d+-video", "27/01/25/22/04/05/12-video"),
    Layout(
        HOUR_FOLDERS,
        r"%Y[-/]?%m[-/]?%d(/(?!\d\d/)<camera>/|[-/_]?)%H/%M([-_.]?%S([-_.](?=\d{3})%f)?)?",
        "2027-01-25/door/22/04-05-000000",
    ),
    Layout(HOUR_FOLDERS, r"%Y[-/]?%m[-/]?%d/%H/(?!\d\d/)<camera>/%M([-_.]?%S)?", "20270125/22/door/04"),
    Layout(
        "day folders",
        r"%Y[-/]?%m[-/]?%d/((?!\d\d/)<camera>/)?%H[-_.:h]?%M( ?(?P<p>[ap]m))?",
        "2027-01-25/2204",
    ),
    Layout(
        "minute folders",
        r"%Y[-/]?%m[-/]?%d/((?!\d\d/)<camera>/)?%H/%M/%S(/[a-z]+)?",
        "2027/01/25/22/04/05",
    ),
    Layout(
        "a folder for each file",
        r"(<camera>[-_ ])?%Y-?%m-?%d[-_ T/]%H[-_.:]?%M[-_.:]?%S/(video|clip|recording|output)",
        "door_2027-01-25_22-04-05/video",
    ),
    Layout(
        "time before date",
        r"(<camera>[-_ ])?%H(?P<by>[-.:])%M(?P=by)%S[_ ]%Y(?P<and>[-.]?)%m(?P=and)%d",
        "door_22-04-05_2027-01-25",
    ),
)
