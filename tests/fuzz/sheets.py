"""Valid sheets to start from, which between them use every role."""

import csv
import io

import openpyxl

from tests.fuzz import damage

SHEETS = [
    """\
sample,condition,alloy,Mg,Zn (wt%),anneal temperature (°C),time,direction,mode,map_axes,yield_MPa,note
a,A,Z1,Bal.,1.5,300,30 min,RD,tension,RD TD,215 ± 4,
a,,,,,,,45,compression,,180.5,redo
b,B,Z2,Bal.,<0.01,RT,2 h,TD,tension,RD ND,0.2 GPa,
c,B,Z2,Bal.,<0.01,RT,2 h,TD,tension,RD ND,190,""",
    """\
formula,Al (at%),Ni (at%),process,grain size (mm),test temperature (K),replicate,HV,YS (GPa)
Al0.25CoCrFeNi,,,1,0.02,298,1,150,0.3
Mg-2Zn,,,2,0.01,298,1,60,
,25,75,2,0.03,77,2,210,0.5
,25,75,2,0.03,77,2,210,0.5""",
]
# What each of them measured, in rising order.
VALUES = [
    {"yield_MPa": [180.5, 190, 200, 215]},
    {"HV": [60, 150, 210, 210], "YS (GPa)": [0.3, 0.5, 0.5]},
]


def xlsx(path, text=SHEETS[0]):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(text)):
        book.active.append([float(cell) if cell.replace(".", "").isdecimal() else cell or None for cell in row])
    book.active.merge_cells("B2:B3")
    book.save(path)


def ods(path, text=SHEETS[0]):
    cell = '<table:table-cell table:number-columns-repeated="1" office:value-type="string"><text:p>{}</text:p>'
    rows = "".join(
        '<table:table-row table:number-rows-repeated="1">'
        + "".join(cell.format(value.replace("<", "&lt;")) + "</table:table-cell>" for value in row)
        + "</table:table-row>"
        for row in csv.reader(io.StringIO(text))
    )
    content = f'<office:document-content><table:table table:name="a">{rows}</table:table></office:document-content>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    damage.zipped(path, {"mimetype": kind, "META-INF/manifest.xml": "<manifest:manifest/>", "content.xml": content})
