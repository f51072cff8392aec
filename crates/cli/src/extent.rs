//! A count along up to three axes, as `X[,Y,Z]`.

use std::str::FromStr;

#[derive(Clone, Copy)]
pub struct Extent {
    pub sizes: [u32; 3],
    pub dimensions: u32,
}

impl From<[u32; 3]> for Extent {
    fn from(sizes: [u32; 3]) -> Extent {
        Extent { sizes, dimensions: sizes.iter().rposition(|&size| size > 1).unwrap_or(0) as u32 + 1 }
    }
}

impl FromStr for Extent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Extent, &'static str> {
        let given = text
            .split(',')
            .map(|size| size.trim().parse().ok().filter(|&size| size > 0))
            .collect::<Option<Vec<u32>>>();
        let given = given.filter(|sizes| sizes.len() <= 3).ok_or("expected one to three positive numbers")?;
        Ok(Extent {
            sizes: std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1)),
            dimensions: given.len() as u32,
        })
    }
}
